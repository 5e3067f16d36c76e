package coll

// scanDoubling serves Scan and Exscan: log p rounds of n bytes. After the round at
// distance d, a rank has combined the 2d ranks that end with it.
func scanDoubling(t *Team, c *Call) {
	piece := min(len(c.Send), wholeUnits(pipelineSize, c.Unit))
	running, received := t.scratch(piece), t.scratch(piece)
	for s := range spans(len(c.Send), piece) {
		result, inclusive, lower := s.of(c.Recv), s.of(c.Recv), received[:s.size()]
		if c.Kind == Exscan {
			inclusive = running[:s.size()]
		}
		t.move(inclusive, s.of(c.Send))
		for distance := 1; distance < t.size; distance *= 2 {
			if t.rank+distance < t.size {
				t.isend(t.rank+distance, inclusive)
			}
			if t.rank < distance {
				continue // its value is final, so its sends need not wait for each other
			}
			t.recv(t.rank-distance, lower)
			t.waitAll()
			t.apply(inclusive, lower, inclusive)
			if c.Kind == Exscan && distance == 1 {
				t.copy(result, lower)
			} else if c.Kind == Exscan {
				t.apply(result, lower, result)
			}
		}
		t.waitAll()
	}
}
