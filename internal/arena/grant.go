package arena

// A Grant opens one of a heap's buffers to one peer, until it is closed. It holds the memory until it is released.
type Grant struct {
	gate
	// Location is zero if there is no grant. Then only Close, IsWritten and Release may be called.
	Location   Location
	heap       *Heap
	allocation *allocation
}

// Grant returns none if the buffer is not within one allocation of [MinShared] or more in an arena,
// or if all that arena's gates are in use.
func (h *Heap) Grant(buffer []byte) Grant {
	in, offset := h.arenaOf(buffer)
	if in == nil {
		return Grant{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	a := in.holding(offset, len(buffer))
	if a == nil || h.closed || len(a.bytes) < MinShared {
		return Grant{}
	}
	index, found := in.takeGate()
	if !found {
		return Grant{}
	}
	a.grants++
	word := gateWord(in.memory, index)
	generation := generationOf(word.Load())
	return Grant{gate{word, generation}, newLocation(in.index, offset, index, generation, a.serial), h, a}
}

func (a *arena) takeGate() (index int, found bool) {
	if last := len(a.freeGates) - 1; last >= 0 {
		index, a.freeGates = a.freeGates[last], a.freeGates[:last]
		return index, true
	}
	if a.unusedGate == gates {
		return 0, false
	}
	a.unusedGate++
	return a.unusedGate - 1, true
}

// Claim takes one of so many pieces for the owner to fill, if the peer has left any.
func (g *Grant) Claim(pieces int) bool { return g.claim(pieces, ownerPiece, 0) }

// Close takes the buffer back. The peer trusts nothing that it reads from now on, and begins no write.
func (g *Grant) Close() {
	for g.word != nil {
		word := g.word.Load()
		if generationOf(word) != g.generation || g.word.CompareAndSwap(word, (word+nextGeneration)&^(writing-1)) {
			return
		}
	}
}

// IsWritten reports that the peer is in the middle of a write.
func (g *Grant) IsWritten() bool { return g.word != nil && g.word.Load()&writing != 0 }

// Release closes the grant and ends it. If the peer is writing, it must be dead.
func (g *Grant) Release() {
	h, a := g.heap, g.allocation
	if h == nil {
		return
	}
	g.Close()
	h.mu.Lock()
	if !g.IsWritten() {
		a.arena.freeGates = append(a.arena.freeGates, g.Location.gate())
	}
	if a.grants--; a.freed {
		h.released.Broadcast()
	}
	h.mu.Unlock()
	*g = Grant{}
}
