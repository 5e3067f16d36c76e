package coll

import (
	"github.com/gorun-mpi/gorun/internal/coll/shared"
)

// An algorithm is one way to carry out a kind of call. Its conditions must give the same
// answer on every rank. If what it does depends on what it receives, [Team.schedulable] must say so.
type algorithm struct {
	name string
	run  func(*Team, *Call)
	able condition // whether it works at all; nil for always
	best condition // whether it beats those after it; nil for always
}

type condition func(*Team, *Call) bool

const (
	kib = 1 << 10
	// maxBruckBlock is the longest block of an Alltoall that is worth passing through log p ranks.
	maxBruckBlock = 256
)

// algorithms lists each kind's, of which the first that is able and best is taken.
var algorithms [kinds][]algorithm

func init() {
	algorithms = [kinds][]algorithm{
		Barrier: {
			{"shared", barrierShared, hasSegment, fewOrOversubscribed},
			{"leaders", barrierLeaders, nil, clustered},
			{"dissemination", barrierDissemination, nil, nil},
		},
		Bcast: {
			{"buffered", bcastBuffered, func(t *Team, c *Call) bool { return t.buffers(len(c.Recv)) }, nil},
			{"shared", bcastShared, hasSegment, func(t *Team, _ *Call) bool { return t.size > 2 }},
			{"pipelined", bcastPipelined, nil, func(t *Team, c *Call) bool { return t.size > 2 && len(c.Recv) > 2*pipelineSize }},
			{"binomial", bcastBinomial, nil, nil},
		},
		Reduce: {
			{"sliced", reduceSliced, fitsCells, longerThan(16 * kib)},
			{"halving", reduceHalving, nil, func(t *Team, c *Call) bool { return t.size > 2 && halves(t, c) && len(c.Send) > 256*kib }},
			{"routed", reduceRouted, nil, clustered},
			{"binomial", reduceBinomial, nil, nil},
		},
		Allreduce: {
			{"shared", allreduceShared, fitsSlot, combinesAll},
			{"pair", allreducePair, isPair, nil},
			{"sliced", reduceSliced, fitsCells, longerThan(256)},
			{"halving", allreduceHalving, nil, func(t *Team, c *Call) bool { return halves(t, c) && len(c.Send) > 32*kib }},
			{"leaders", allreduceLeaders, hasSubtreePerHost, clustered},
			{"tree", allreduceTree, nil, clustered},
			{"doubling", allreduceDoubling, nil, nil},
		},
		AllreduceHalf: {
			{"shared", allreduceShared, fitsSlot, combinesAll},
			{"pair", allreducePair, isPair, nil},
			{"sliced", reduceSliced, fitsCells, longerThan(256)},
			// Where a host has several ranks, its one partial sum is less to send than all their operands.
			{"pairwise", allreduceHalfPairwise, nil, func(t *Team, c *Call) bool { return !t.clustered() && len(c.Send) > t.size*8*kib }},
			{"halving", allreduceHalfHalving, nil, func(t *Team, c *Call) bool { return halves(t, c) && len(c.Send) > 16*kib }},
			{"leaders", allreduceHalfLeaders, hasSubtreePerHost, clustered},
			{"tree", allreduceHalfTree, nil, clustered},
			{"doubling", allreduceHalfDoubling, nil, nil},
		},
		Scan: {{"doubling", scanDoubling, nil, nil}},
		ReduceScatter: {
			{"shared", reduceScatterShared, fitsSlot, func(_ *Team, c *Call) bool { return len(c.Send) <= 2*kib }},
			{"sliced", reduceSliced, fitsCells, nil},
			{"allreduce", reduceScatterByAllreduce, nil, func(t *Team, c *Call) bool { return t.clustered() || len(c.Send) <= 4*kib }},
			{"pairwise", reduceScatterPairwise, nil, nil},
		},
		Gather: {
			{"buffered", gatherBuffered, func(t *Team, c *Call) bool { return t.buffers((t.size - 1) * len(c.Send)) }, nil},
			{"binomial", gatherBinomial, nil, func(t *Team, c *Call) bool { return many(t) && len(c.Send) <= kib }},
			{"linear", gatherLinear, nil, nil},
		},
		Scatter: {
			{"buffered", scatterBuffered, func(t *Team, c *Call) bool { return t.buffers((t.size - 1) * len(c.Recv)) }, nil},
			{"binomial", scatterBinomial, nil, func(t *Team, c *Call) bool { return many(t) && len(c.Recv) <= kib }},
			{"linear", scatterLinear, nil, nil},
		},
		Allgather: {
			{"shared", allgatherShared, hasSegment, nil},
			{"leaders", allgatherLeaders, nil, func(t *Team, c *Call) bool { return t.clustered() && c.gatheredSize() <= chunkSize }},
			{"bruck", allgatherBruck, nil, func(t *Team, c *Call) bool { return t.size > 2 && c.gatheredSize() <= 64*kib }},
			{"ring", allgatherRing, nil, nil},
		},
		Alltoall: {
			{"shared", alltoallShared, hasSegment, nil},
			{"bruck", alltoallBruck, nil, func(t *Team, c *Call) bool { return many(t) && len(c.Send) <= maxBruckBlock*t.size }},
			// One rank may work in place while another does not, so only the length decides.
			{"pairwise", alltoallPairwise, nil, longerThan(chunkSize)},
			{"linear", alltoallLinear, nil, nil},
		},
		Gatherv:    {{"linear", gathervLinear, nil, nil}},
		Scatterv:   {{"linear", scattervLinear, nil, nil}},
		Allgatherv: {{"counted", allgathervCounted, nil, nil}},
		Alltoallv:  {{"linear", alltoallvLinear, nil, nil}},
		BcastValue: {{"counted", bcastCounted, nil, nil}},
		Exchange: {
			{"shared", exchangeShared, hasSegment, fewOrOversubscribed},
			{"consensus", exchangeConsensus, nil, nil},
		},
		InterBcast:    {{"binomial", interBcast, nil, nil}},
		InterReduce:   {{"binomial", interReduce, nil, nil}},
		InterAlltoall: {{"linear", interLinear, nil, nil}},
	}
	for kind, like := range map[Kind]Kind{
		Exscan: Scan, GatherValue: Gatherv, ScatterValue: Scatterv, AllgatherValue: Allgatherv, Graph: Exchange,
		Dup: Barrier, Cart: Barrier, Split: Allgather, Grow: Allgather, SplitHost: Barrier, NewWindow: Barrier, ExposeWindow: Barrier, NewHalo: Allgather,
		NewMailbox: Barrier, Quiesce: Allreduce, MailboxQuiesce: Allreduce, MailboxFree: Allreduce,
		SaveArray: Barrier, LoadArray: Barrier, NewPersistent: Barrier,
		InterAllreduce: InterReduce, InterReduceScatter: InterReduce, InterGather: InterAlltoall, InterScatter: InterAlltoall, InterAllgather: InterAlltoall,
	} {
		algorithms[kind] = algorithms[like]
	}
}

// A choice is an algorithm, and all that the conditions may read of the call that it was made for.
type choice struct {
	kind             Kind
	send, recv, unit int
	run              func(*Team, *Call)
}

func (o *choice) fits(c *Call) bool {
	return o.kind == c.Kind && o.send == len(c.Send) && o.recv == len(c.Recv) && o.unit == c.Unit && o.run != nil
}

func (t *Team) choose(c *Call) *algorithm {
	list := algorithms[c.Kind]
	if f := t.forced; f != nil && f.Kind == c.Kind {
		for i := range list {
			if a := &list[i]; a.name == f.Algorithm && a.able.passes(t, c) {
				f.Taken++
				return a
			}
		}
	}
	for i := range list[:len(list)-1] {
		if a := &list[i]; a.able.passes(t, c) && a.best.passes(t, c) {
			return a
		}
	}
	return &list[len(list)-1]
}

// A Forcing has a team use one algorithm for a kind, wherever it can. It is for tests.
type Forcing struct {
	Kind      Kind
	Algorithm string
	// Taken counts the calls that it was used for.
	Taken int
}

// Force comes between calls, and must be the same on all ranks. Nil ends it.
func (t *Team) Force(f *Forcing) {
	t.forced = f
	clear(t.choices[:])
}

// Algorithms names those that can be forced for a kind.
func Algorithms(kind Kind) (names []string) {
	for _, a := range algorithms[kind] {
		names = append(names, a.name)
	}
	return names
}

func (f condition) passes(t *Team, c *Call) bool { return f == nil || f(t, c) }

func hasSegment(t *Team, _ *Call) bool { return t.segment != nil }
func fitsSlot(t *Team, c *Call) bool   { return t.segment != nil && len(c.Send) <= shared.SlotCapacity }
func fitsCells(t *Team, c *Call) bool {
	return t.segment != nil && c.Unit <= shared.SlotCapacity/t.size&^63
}

func (t *Team) buffers(size int) bool { return t.segment != nil && size <= shared.MaxBuffered }

func isPair(t *Team, c *Call) bool { return t.size == 2 && fitsCells(t, c) }

func hasSubtreePerHost(t *Team, _ *Call) bool { return t.subtreePerHost > 0 }

// fewOrOversubscribed: one round in which everyone reads everything beats log p rounds.
func fewOrOversubscribed(t *Team, _ *Call) bool { return t.size <= 16 || t.segment.Oversubscribed }

// combinesAll: every rank combines all operands sooner than they take a second step, which is dear if they share cores.
func combinesAll(t *Team, c *Call) bool {
	others := (t.size - 1) * len(c.Send)
	return t.size <= 16 && others <= 16*kib || t.segment.Oversubscribed && others <= 64*kib
}

func many(t *Team) bool { return t.size > 16 }

func clustered(t *Team, _ *Call) bool { return t.clustered() }

// halves: there are elements enough to halve, and its first and largest rounds stay within hosts if any can.
func halves(t *Team, c *Call) bool {
	return len(c.Send) >= t.size*c.Unit && (!t.clustered() || t.subtreePerHost > 0)
}

func longerThan(size int) condition {
	return func(_ *Team, c *Call) bool { return len(c.Send) > size }
}
