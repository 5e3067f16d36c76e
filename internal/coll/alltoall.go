package coll

// maxInFlight bounds the peers that one rank deals with at once.
const maxInFlight = 32

// alltoallLinear: p-1 messages, many in flight at once. In place, it first copies them all.
func alltoallLinear(t *Team, c *Call) {
	send, size := c.Send, len(c.Send)/t.size
	t.move(blockOf(c.Recv, t.rank, size), blockOf(send, t.rank, size))
	if c.inPlace() {
		send = t.scratch(len(send))
		t.copy(send, c.Send)
	}
	for steps := 1; steps < t.size; steps++ {
		to, from := t.all.ahead(steps), t.all.ahead(-steps)
		t.irecv(from, blockOf(c.Recv, from, size))
		t.isend(to, blockOf(send, to, size))
		if steps%maxInFlight == 0 {
			t.waitAll()
		}
	}
	t.waitAll()
}

// alltoallvLinear is alltoallLinear in which each message says how long it is.
func alltoallvLinear(t *Team, c *Call) {
	u := c.Uneven
	t.move(t.fitBlock(t.rank, u, t.rank, u.Send[t.rank].Count), u.Send[t.rank].Bytes)
	for batch := range spans(t.size-1, maxInFlight) {
		for steps := batch.start + 1; steps <= batch.end; steps++ {
			to := t.all.ahead(steps)
			t.isendBlock(to, u.Send[to])
		}
		for steps := batch.start + 1; steps <= batch.end; steps++ {
			from := t.all.ahead(-steps)
			t.recvBlock(from, u, from)
		}
		t.waitAll()
	}
}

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

// alltoallBruck: log p rounds of half the blocks. The block for the rank i steps
// ahead hops forward by each power of two in i.
func alltoallBruck(t *Team, c *Call) {
	size := len(c.Send) / t.size
	blocks, out, in := t.scratch(len(c.Send)), t.scratch(len(c.Send)/2), t.scratch(len(c.Send)/2)
	t.copy(blocks[t.copy(blocks, c.Send[t.rank*size:]):], c.Send)
	for hop := 1; hop < t.size; hop *= 2 {
		packed := 0
		for i := hop; i < t.size; i = (i + 1) | hop {
			packed += t.copy(out[packed:], blockOf(blocks, i, size))
		}
		t.exchange(t.all.ahead(hop), out[:packed], t.all.ahead(-hop), in[:packed])
		packed = 0
		for i := hop; i < t.size; i = (i + 1) | hop {
			packed += t.copy(blockOf(blocks, i, size), in[packed:])
		}
	}
	for i := range t.size {
		t.copy(blockOf(c.Recv, t.all.ahead(-i), size), blockOf(blocks, i, size))
	}
}
