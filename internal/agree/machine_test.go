package agree

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A job is some machines, and all that is about to happen to them. A seed picks the order.
type job struct {
	random *rand.Rand
	shape  tree
	ranks  []member
	events []event
	// A rank that dies may lose any of its sends, as if halfway through sending them.
	sent  int
	steps int
}

type member struct {
	machine      *Machine
	flags        uint8
	dead, absent bool
	known        []int   // deaths
	knownAtVote  []int   // of those
	early        []event // messages that came before its vote
}

type event struct {
	kind     eventKind
	to, from int
	packet   []byte
}

type eventKind int

const (
	votes eventKind = iota
	receives
	hearsOfDeath
)

func newJob(size int, seed uint64) *job {
	j := &job{random: rand.New(rand.NewPCG(seed, uint64(size))), shape: tree{size: size, fanOut: 2}, ranks: make([]member, size)}
	for rank := range j.ranks {
		j.ranks[rank].flags = ^(1 << j.random.IntN(8+size))
		j.events = append(j.events, event{kind: votes, to: rank})
	}
	return j
}

func (j *job) post(from int, sends []Send) {
	for _, l := range sends {
		j.sent++
		j.events = append(j.events, event{receives, l.To, from, Packet{Message: l.Message}.Encode()})
	}
}

func (j *job) step() {
	i := j.random.IntN(len(j.events))
	e := j.events[i]
	j.events = slices.Delete(j.events, i, i+1)
	j.steps++
	r := &j.ranks[e.to]
	switch {
	case r.dead:
	case e.kind == hearsOfDeath:
		if r.known = append(r.known, e.from); r.machine != nil {
			j.post(e.to, r.machine.Died(e.from))
		}
	case e.kind == votes && !r.absent:
		var sends []Send
		r.knownAtVote = slices.Clone(r.known)
		r.machine, sends = start(e.to, j.shape, r.flags, r.known)
		j.post(e.to, sends)
		j.events = append(j.events, r.early...)
	case e.kind == receives:
		j.deliver(e)
	}
}

func (j *job) deliver(e event) {
	r := &j.ranks[e.to]
	p, _ := Decode(e.packet)
	switch {
	case r.absent || r.machine != nil && r.machine.state != Open: // it has forgotten all
		if answer, due := AnswerFromOutside(p.Message); due {
			j.post(e.to, []Send{{e.from, answer}})
		}
	case r.machine == nil:
		r.early = append(r.early, e)
	default:
		j.post(e.to, r.machine.Receive(e.from, p.Message))
	}
}

func (j *job) kill(victim int) {
	if j.ranks[victim].dead {
		return
	}
	j.ranks[victim].dead = true
	j.events = slices.DeleteFunc(j.events, func(e event) bool {
		return e.kind == receives && e.from == victim && j.random.IntN(2) == 0
	})
	for rank := range j.ranks {
		j.events = append(j.events, event{kind: hearsOfDeath, to: rank, from: victim})
	}
}

// runUntil reports whether the job got as far as that step.
func (j *job) runUntil(step int) bool {
	for j.steps < step && len(j.events) > 0 {
		j.step()
	}
	return j.steps == step
}

const forever = 1 << 20

// verdict runs the job to its end, and says what is wrong with that.
func (j *job) verdict() error {
	if j.runUntil(forever) {
		return fmt.Errorf("the job is still at it after %d steps", forever)
	}
	var first *Decision
	for rank, r := range j.ranks {
		if r.dead && (r.machine == nil || r.machine.state == Open) {
			continue
		}
		decision, state := r.machine.Outcome()
		if state != Decided {
			return fmt.Errorf("rank %d ended in state %d", rank, state)
		}
		if first == nil {
			first = &decision
		}
		if decision.Flags != first.Flags || !slices.Equal(decision.Dead, first.Dead) {
			return fmt.Errorf("rank %d decided %v, and another %v", rank, decision, *first)
		}
	}
	if first == nil {
		return nil
	}
	return j.justifies(*first)
}

func (j *job) justifies(d Decision) error {
	flags := ^uint8(0)
	for rank, r := range j.ranks {
		switch listed := slices.Contains(d.Dead, rank); {
		case listed && !r.dead:
			return fmt.Errorf("%v lists rank %d, which lives", d, rank)
		case listed:
		case r.machine == nil:
			return fmt.Errorf("%v counts rank %d, which never voted", d, rank)
		case slices.ContainsFunc(r.knownAtVote, func(dead int) bool { return !slices.Contains(d.Dead, dead) }):
			return fmt.Errorf("%v lacks some of %v, which rank %d knew of", d, r.knownAtVote, rank)
		default:
			flags &= r.flags
		}
	}
	if flags != d.Flags {
		return fmt.Errorf("%v is not the AND of the survivors", d)
	}
	return nil
}

func TestWithoutDeathsEachEdgeCarriesSixMessagesAtMost(t *testing.T) {
	for size := 1; size <= 40; size++ {
		j := newJob(size, 1)
		j.shape.fanOut = fanOut
		require.NoError(t, j.verdict(), "%d ranks", size)
		assert.LessOrEqual(t, j.sent, 6*(size-1))
	}
}

func TestAllAgreeWhicheverRankDiesAtWhicheverStep(t *testing.T) {
	for size := 2; size <= 7; size++ {
		for seed := range uint64(4) {
			for victim := range size {
				for step, reached := 0, true; reached; step++ {
					j := newJob(size, seed)
					reached = j.runUntil(step)
					j.kill(victim)
					require.NoError(t, j.verdict(), "%d ranks, seed %d: rank %d dies at step %d", size, seed, victim, step)
				}
			}
		}
	}
}

func TestAllAgreeWhenTheRootDiesAndThenAnotherAtEveryPairOfSteps(t *testing.T) {
	const size = 4
	for second := 1; second < size; second++ {
		for step, reached := 0, true; reached; step++ {
			for later, reachedLater := step, true; reachedLater; later++ {
				j := newJob(size, uint64(second))
				reached = j.runUntil(step)
				j.kill(0)
				reachedLater = j.runUntil(later)
				j.kill(second)
				require.NoError(t, j.verdict(), "rank 0 dies at step %d, and rank %d at step %d", step, second, later)
			}
		}
	}
}

func TestAllAgreeThroughManyDeaths(t *testing.T) {
	for seed := range uint64(1000) {
		j := newJob(2+int(seed%11), seed)
		size := len(j.ranks)
		for range j.random.IntN(size) + 1 {
			j.runUntil(j.steps + j.random.IntN(7*size))
			// Low ranks are roots, or next in line.
			j.kill(min(j.random.IntN(size), j.random.IntN(size)))
		}
		require.NoError(t, j.verdict(), "seed %d", seed)
	}
}

func TestSurvivorsEndAlikeWhenARankNeverVotes(t *testing.T) {
	for seed := range uint64(1000) {
		j := newJob(2+int(seed%7), seed)
		size := len(j.ranks)
		absent := &j.ranks[j.random.IntN(size)]
		absent.absent = true
		for range seed % 3 {
			j.runUntil(j.steps + j.random.IntN(4*size))
			j.kill(j.random.IntN(size))
		}
		require.False(t, j.runUntil(forever))
		states := map[State]bool{}
		for _, r := range j.ranks {
			if !r.dead && !r.absent {
				states[r.machine.state] = true
			}
		}
		require.LessOrEqual(t, len(states), 1, "seed %d", seed)
		require.False(t, states[Open] || states[Decided] && !absent.dead, "seed %d: %v", seed, states)
	}
}

func FuzzMachineTakesAnyPacket(f *testing.F) {
	f.Add(Packet{7, 1, 1, 2, Message{Kind: Proposal, View: []int{0, 3}, Flags: 1, Dead: []int{0}}}.Encode())
	f.Add(Packet{7, 2, 9, 2, Message{Kind: Vote, View: []int{2, 99}}}.Encode())
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, b []byte) {
		p, ok := Decode(b)
		if !ok {
			return
		}
		require.Equal(t, b, p.Encode())
		m, _ := Start(2, 12, 1, nil)
		for _, l := range m.Receive(p.From, p.Message) {
			require.True(t, l.To >= 0 && l.To < 12 && l.To != 2, "a send to rank %d", l.To)
		}
	})
}
