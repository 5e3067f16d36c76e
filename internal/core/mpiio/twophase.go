package mpiio

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/gorun-mpi/gorun/internal/core"
)

// The file is cut into tiles, which are dealt to the ranks in turn. In each round, every rank aggregates one tile. At
// step k of a round, a rank deals with the tile of the rank k after it, and serves the rank k before it, unless their
// footprints show that there is no need. So a rank holds one tile and two messages, however many ranks there are.

// longRun is the distance between runs from which they are worth no gathering. Tests make it small.
var longRun = 256 << 10

// interleaveFinely reports whether two phases would save many system calls.
func interleaveFinely(all []report) bool {
	var whole footprint
	parts := make([]footprint, 0, len(all))
	for _, r := range all {
		if r.runs > 0 {
			whole.include(r.footprint)
			parts = append(parts, r.footprint)
		}
	}
	if whole.runs == len(parts) || whole.runs <= (whole.high-whole.low)/longRun {
		return false
	}
	slices.SortFunc(parts, func(a, b footprint) int { return cmp.Compare(a.low, b.low) })
	for i := 1; i < len(parts); i++ {
		if parts[i].low < parts[i-1].high {
			return true
		}
	}
	return false
}

// A twoPhase is one rank's share in moving all ranks' stretches.
type twoPhase struct {
	*stretch
	rank, ranks int
	// size is that of the stretch, or 0 if it takes no part. arrived stops short of it at the end of the file.
	size, arrived int
	out, in       []byte

	// These describe the round.
	all       []report
	firstTile int
	tile      tile
}

// moveInTwoPhases is collective, and fails on all ranks if on any.
func (s *stretch) moveInTwoPhases(mine report, all []report) (moved int, err error) {
	f := s.file
	out, in, memory := borrow(), borrow(), borrow()
	defer out.release()
	defer in.release()
	defer memory.release()
	p := &twoPhase{stretch: s, rank: f.comm.Rank(), ranks: f.comm.Size(), out: out.bytes[:0], in: in.bytes, all: all}
	if p.tile.memory = memory.bytes[:tileSize]; mine.runs > 0 {
		p.size, p.arrived = s.data.Len(), s.data.Len()
	}
	// On NFS, what a rank wrote before must be seen by its aggregator, and what that writes must be seen by the rank.
	own := f.system.refresh()
	for {
		var whole footprint
		for _, r := range p.all {
			whole.include(r.footprint)
		}
		if whole.runs == 0 {
			_, err := f.meet(mine, f.system.refresh())
			return p.arrived, err
		}
		p.firstTile = whole.low / tileSize
		ioErr, err := p.round(whole)
		if err != nil {
			return 0, err
		}
		// The next round begins where there is data, however far off that is.
		if next := p.before((p.firstTile + p.ranks) * tileSize); next < p.size {
			mine.low = s.view.addressOf(s.position + next)
		} else {
			mine.footprint = footprint{}
		}
		if p.all, err = f.meet(mine, cmp.Or(own, ioErr)); err != nil {
			return 0, err
		}
	}
}

// before counts the stretch's bytes that lie before an address.
func (p *twoPhase) before(address int) int {
	return sort.Search(p.size, func(i int) bool { return p.view.addressOf(p.position+i) >= address })
}

// tileOf returns the address of a rank's tile in this round.
func (p *twoPhase) tileOf(rank int) int {
	return (p.firstTile + (rank+p.ranks-p.firstTile%p.ranks)%p.ranks) * tileSize
}

// touches reports whether a rank may have bytes in an aggregator's tile.
func (p *twoPhase) touches(rank, aggregator int) bool {
	r, start := &p.all[rank], p.tileOf(aggregator)
	return r.runs > 0 && r.low < start+tileSize && start < r.high
}

// round goes through all its steps after an error of the file's, since the other ranks count on it.
func (p *twoPhase) round(whole footprint) (ioErr, err error) {
	needed := false
	for rank := range p.ranks {
		needed = needed || p.touches(rank, p.rank)
	}
	if needed && p.write {
		p.tile.clear(p.tileOf(p.rank))
	} else if needed {
		ioErr = p.tile.load(&p.file.system, p.tileOf(p.rank), whole)
	}
	for k := range p.ranks {
		aggregator, client := (p.rank+k)%p.ranks, (p.rank+p.ranks-k)%p.ranks
		if !p.touches(p.rank, aggregator) {
			aggregator = core.ProcNull
		}
		if !p.touches(client, p.rank) {
			client = core.ProcNull
		}
		if err := p.step(aggregator, client); err != nil {
			return nil, p.file.abandon(err)
		}
	}
	if needed && p.write {
		ioErr = p.tile.store(&p.file.system)
	}
	return ioErr, nil
}

// step moves this rank's bytes in an aggregator's tile, and a client's in its own. Either may be core.ProcNull.
func (p *twoPhase) step(aggregator, client int) error {
	request, data, first := p.out, p.data, 0
	if aggregator != core.ProcNull {
		start := p.tileOf(aggregator)
		first = p.before(start)
		data.Advance(first)
		data.Limit(p.before(start+tileSize) - first)
		size := data.Len()
		if p.write {
			request = binary.LittleEndian.AppendUint32(request, uint32(size))[:dataAt+size]
			data.Pack(request[dataAt:])
		}
		request = appendRuns(request, start, p.view.runs(p.position+first, size))
	}
	asked, err := p.exchange(aggregator, request, client)
	switch {
	case err != nil:
		return err
	case p.write && client != core.ProcNull && !p.tile.put(asked):
		return malformed(client)
	case p.write:
		return nil
	}
	answer, ok := p.tile.get(p.out[len(request):len(request)], asked) // asked may be the request
	if !ok {
		return malformed(client)
	}
	if answer, err = p.exchange(client, answer, aggregator); err != nil || aggregator == core.ProcNull {
		return err
	}
	if len(answer) < data.Len() {
		p.arrived = min(p.arrived, first+len(answer))
	}
	data.Unpack(answer)
	return nil
}

func (p *twoPhase) exchange(to int, out []byte, from int) ([]byte, error) {
	if to == p.rank {
		return out, nil
	}
	return p.file.exchange(to, out, from, p.in)
}

func malformed(rank int) error {
	return fail(core.Other, "rank %d has sent a malformed list of runs", rank)
}
