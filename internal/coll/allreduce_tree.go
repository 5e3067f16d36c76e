package coll

// allreduceTree: 2·log p rounds of n bytes. On the way up it crosses the network as few
// times as the tree allows, and on the way down once to each host, however the ranks are placed.
func allreduceTree(t *Team, c *Call) {
	top := t.reduceByRoute(c, None)
	t.bcastTree(c.Recv, top, binomialTree, pipelineSize)
}
