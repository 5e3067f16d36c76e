package bootstrap

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// defaultTimeout is how long ranks try to reach each other in a job that gorun did not start.
const defaultTimeout = 10 * time.Second

// An Arbiter is the one place where a broken link becomes a death. It passes notes between
// ranks, and when one cannot reach another it chooses which of the two must end. Its owner
// ends that rank, or the job, and only then tells the others. It does no I/O, and its owner guards it.
type Arbiter struct {
	deliver func(from, to int, n Note)
	ranks   []rankState // by id
	// losses counts the ranks that each host has had to give up.
	losses map[int]int
}

// A rankState is what an arbiter knows of one rank.
type rankState struct {
	rank, host       int
	out, finished    bool
	outOfDescriptors bool
	// senders have sent it a note, and so may be waiting for an answer.
	senders map[int]bool
	// suspectLinks says when its link to a rank that runs was last in doubt.
	suspectLinks map[int]time.Time
}

// suspectTime outlasts the pause between two pings, and the wait for the next of a rank's links to fail.
const suspectTime = 30 * time.Second

// An Expulsion says that one end of a link must go.
type Expulsion struct {
	Rank int // the id of its process
	// Reason is one line, which names both ranks.
	Reason string
}

// NewArbiter takes the host of each process that starts the job. The function deliver must not call the arbiter.
func NewArbiter(hostOf []int, deliver func(from, to int, n Note)) *Arbiter {
	a := &Arbiter{deliver: deliver, losses: map[int]int{}}
	for rank, host := range hostOf {
		a.Add(rank, host)
	}
	return a
}

// Add takes the process with the next id.
func (a *Arbiter) Add(rank, host int) { a.ranks = append(a.ranks, rankState{rank: rank, host: host}) }

// Take handles a rank's note. It returns nil unless that calls for an expulsion.
func (a *Arbiter) Take(from, to int, n Note, now time.Time) *Expulsion {
	if to < 0 || to >= len(a.ranks) || to == from || a.ranks[from].out || a.ranks[to].out {
		return nil
	}
	sender, addressee := &a.ranks[from], &a.ranks[to]
	if addressee.finished {
		if n.Kind != Departed {
			a.deliver(to, from, Note{Kind: Departed})
		}
		return nil
	}
	if n.Kind != Vote {
		sender.outOfDescriptors = n.OutOfDescriptors
	}
	if addressee.senders == nil {
		addressee.senders = map[int]bool{}
	}
	addressee.senders[from] = true
	if n.Kind == Pong || n.Kind == Unreachable {
		sender.suspect(to, now)
		addressee.suspect(from, now)
	}
	if n.Kind == Unreachable {
		return a.choose(from, to, string(n.Data), now)
	}
	a.deliver(from, to, n)
	return nil
}

func (r *rankState) suspect(peer int, now time.Time) {
	if r.suspectLinks == nil {
		r.suspectLinks = map[int]time.Time{}
	}
	r.suspectLinks[peer] = now
}

func (r *rankState) countSuspect(now time.Time) (count int) {
	for _, at := range r.suspectLinks {
		if now.Sub(at) < suspectTime {
			count++
		}
	}
	return count
}

// choose expels the rank whose other links are the likelier to fail too. The last two tests
// keep to one side of a network that has come apart, and spare the older process, which has the program's state.
func (a *Arbiter) choose(from, to int, cause string, now time.Time) *Expulsion {
	x, y := &a.ranks[from], &a.ranks[to]
	loser := to
	if cmp.Or(
		compareBools(x.outOfDescriptors, y.outOfDescriptors),
		compareByFactorOfTwo(x.countSuspect(now), y.countSuspect(now)),
		cmp.Compare(a.losses[x.host], a.losses[y.host]),
		cmp.Compare(from, to),
	) > 0 {
		loser = from
	}
	a.ranks[loser].out = true
	a.losses[a.ranks[loser].host]++
	reason := fmt.Sprintf("rank %d cannot reach rank %d: %s", x.rank, y.rank, strings.Join(strings.Fields(cause), " "))
	if a.ranks[loser].outOfDescriptors {
		reason = fmt.Sprintf("rank %d has too many open files (raise `ulimit -n`), and %s", a.ranks[loser].rank, reason)
	}
	return &Expulsion{loser, reason}
}

func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	}
	return -1
}

// compareByFactorOfTwo orders two counts only if one is at least twice the other. Across a
// cut between hosts they differ by chance, and would choose now one side and now the other.
func compareByFactorOfTwo(x, y int) int { return compareBools(x >= 2*y, y >= 2*x) }

// Finish notes that a rank has finalized, and answers for it from now on.
func (a *Arbiter) Finish(rank int) {
	p := &a.ranks[rank]
	p.finished, p.out = true, false // if it was to be ended, it has got through in time
	for sender := range p.senders {
		if !a.ranks[sender].finished {
			a.deliver(rank, sender, Note{Kind: Departed})
		}
	}
	p.senders = nil
}

// Lose notes that a rank has died, which is the end of all that it says or is accused of.
func (a *Arbiter) Lose(rank int) { a.ranks[rank].out = true }
