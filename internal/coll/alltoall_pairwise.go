package coll

// alltoallPairwise: p rounds, in each of which ranks pair off and swap a block. So it works in place.
func alltoallPairwise(t *Team, c *Call) {
	size := len(c.Send) / t.size
	var spare []byte
	if c.inPlace() {
		spare = t.scratch(min(size, chunkSize))
	}
	for round := range t.size {
		peer := wrap(round-t.rank, t.size)
		out, in := blockOf(c.Send, peer, size), blockOf(c.Recv, peer, size)
		if peer == t.rank {
			t.move(in, out)
			continue
		}
		for s := range spans(size, chunkSize) {
			piece := s.of(out)
			if c.inPlace() {
				piece = spare[:t.copy(spare, piece)]
			}
			t.exchange(peer, piece, peer, s.of(in))
		}
	}
}
