package coll

// allreduceTree: 2·log p rounds of n bytes. It crosses the network only where the
// tree joins two hosts, and then once to each, however the ranks are placed.
func allreduceTree(t *Team, c *Call) {
	reduceBinomial(t, &Call{Unit: c.Unit, Send: c.Send, Recv: c.Recv})
	t.bcastTree(c.Recv, 0, binomialTree, pipelineSize)
}
