// Package roster decides who comes into a running job: the replacements for a Repair, and the joiners for a Grow.
// Like an arbiter it does no I/O, and its owner guards it.
//
// The living ranks agree on a [Request] among themselves, and any of them passes it on. The roster has
// newcomers started if need be, waits until each has given its address or died, and then gives all one [Answer].
package roster

import "slices"

// MaxProcesses is the most that a job may have in its life: as many entries as surely fit in memberlist's largest message.
const MaxProcesses = 38_000

// A Request asks for a new world.
type Request struct {
	// Context is that of the new world, and so also names the request.
	Context uint64
	// IDs are the processes of the communicator that asks, by rank.
	IDs []int
	// Dead are the ranks among them to replace. With none, it asks for the joiners that wait.
	Dead []int
}

// An Answer is for the living processes among its IDs.
type Answer struct {
	Context uint64
	// IDs are the processes of the new world, by rank. They are the request's if nobody comes in.
	IDs []int
	// Number counts the job's new worlds from 1, and is 0 if nobody comes in.
	Number  int
	Refusal Refusal
	// Spare is how many replacements are left.
	Spare int
}

// A Refusal says why nobody comes in.
type Refusal uint8

const (
	// Granted is no refusal.
	Granted Refusal = iota
	// Incomplete says that the job has a living rank that the request lacks, or is about to have one.
	Incomplete
	// TooFewSpare says that there are more dead than replacements.
	TooFewSpare
)

// An Owner carries out what a roster decides. It may read the roster meanwhile, but not change it.
type Owner interface {
	// Replace starts process id in the place of one that has died.
	Replace(id, former int)
	Answer(Answer)
	// OnWaiting hears whenever it changes whether a Grow would admit anyone.
	OnWaiting(bool)
}

// A Roster knows every process that a job has had.
type Roster struct {
	owner     Owner
	processes []process // by id
	latest    []int     // the id of the last process to have each world rank
	spare     int
	worlds    int

	asked   map[uint64]bool // by context
	pending *Answer         // a repair whose replacements are starting
	offers  [][]int         // the ids of each group of joiners that is not yet admitted, oldest first
	waiting bool
}

type process struct {
	rank                  int
	ready, admitted, dead bool
}

// New returns the roster of a job that starts with size ranks, and may start so many replacements.
func New(size, replacements int, owner Owner) *Roster {
	r := &Roster{owner: owner, spare: replacements, asked: map[uint64]bool{}}
	for rank := range size {
		r.processes, r.latest = append(r.processes, process{rank: rank, admitted: true}), append(r.latest, rank)
	}
	return r
}

// Ranks counts the world ranks that have been given out.
func (r *Roster) Ranks() int { return len(r.latest) }

// RankOf returns a process's world rank.
func (r *Roster) RankOf(id int) int { return r.processes[id].rank }

// Latest returns the last process to have a world rank.
func (r *Roster) Latest(rank int) int { return r.latest[rank] }

// Admitted reports whether a process is or was in some world.
func (r *Roster) Admitted(id int) bool { return r.processes[id].admitted }

// StopReplacing leaves no replacement to start.
func (r *Roster) StopReplacing() { r.spare = 0 }

// Room is how many more processes the job may have.
func (r *Roster) Room() int { return MaxProcesses - len(r.processes) }

func (r *Roster) replacementsLeft() int { return min(r.spare, r.Room()) }

// Offer gives ids and world ranks to joiners, who will be admitted together.
func (r *Roster) Offer(count int) (ids []int) {
	for range count {
		r.latest = append(r.latest, 0)
		ids = append(ids, r.add(len(r.latest)-1))
	}
	r.offers = append(r.offers, ids)
	return slices.Clone(ids)
}

func (r *Roster) add(rank int) (id int) {
	id = len(r.processes)
	r.processes, r.latest[rank] = append(r.processes, process{rank: rank}), id
	return id
}

// Ask takes a request. It ignores all but the first copy, and one that names no process of the job's.
func (r *Roster) Ask(q Request) {
	outside := func(limit int) func(int) bool { return func(n int) bool { return n < 0 || n >= limit } }
	if r.asked[q.Context] || slices.ContainsFunc(q.IDs, outside(len(r.processes))) || slices.ContainsFunc(q.Dead, outside(len(q.IDs))) {
		return
	}
	r.asked[q.Context] = true
	a := &Answer{Context: q.Context, IDs: slices.Clone(q.IDs)}
	switch {
	case r.pending != nil || !r.holdsAllLiving(q.IDs):
		a.Refusal = Incomplete
		r.answer(a)
	case len(q.Dead) > r.replacementsLeft():
		a.Refusal = TooFewSpare
		r.answer(a)
	case len(q.Dead) > 0:
		r.pending = a
		for _, rank := range q.Dead {
			r.replace(rank)
		}
	default:
		r.grow(a)
	}
}

func (r *Roster) holdsAllLiving(ids []int) bool {
	held := make([]bool, len(r.processes))
	for _, id := range ids {
		held[id] = true
	}
	for id, p := range r.processes {
		if p.admitted && !p.dead && !held[id] {
			return false
		}
	}
	return true
}

// replace takes a rank of the pending world.
func (r *Roster) replace(rank int) {
	former := r.pending.IDs[rank]
	r.spare--
	r.pending.IDs[rank] = r.add(r.RankOf(former))
	r.owner.Replace(r.pending.IDs[rank], former)
}

func (r *Roster) grow(a *Answer) {
	r.offers = slices.DeleteFunc(r.offers, func(ids []int) bool {
		if r.allReady(ids) {
			a.IDs = append(a.IDs, ids...)
		}
		return r.allReady(ids)
	})
	r.review()
	r.answer(a)
}

func (r *Roster) allReady(ids []int) bool {
	return !slices.ContainsFunc(ids, func(id int) bool { return !r.processes[id].ready })
}

// Ready notes that a newcomer has given its address.
func (r *Roster) Ready(id int) {
	r.processes[id].ready = true
	r.review()
}

// Lose notes a death. A replacement that dies before it is admitted is replaced in turn, or else comes in dead.
// If a joiner does, none of its group is admitted.
func (r *Roster) Lose(id int) {
	p := &r.processes[id]
	if p.dead {
		return
	}
	if p.dead = true; p.admitted {
		return
	}
	if group := slices.IndexFunc(r.offers, func(ids []int) bool { return slices.Contains(ids, id) }); group >= 0 {
		r.offers = slices.Delete(r.offers, group, group+1)
	} else if r.pending != nil && r.replacementsLeft() > 0 && slices.Contains(r.pending.IDs, id) {
		r.replace(slices.Index(r.pending.IDs, id))
	}
	r.review()
}

// review follows a change in the newcomers.
func (r *Roster) review() {
	if waiting := slices.ContainsFunc(r.offers, r.allReady); waiting != r.waiting {
		r.waiting = waiting
		r.owner.OnWaiting(waiting)
	}
	starting := func(id int) bool { return r.processes[id] == process{rank: r.RankOf(id)} }
	if a := r.pending; a != nil && !slices.ContainsFunc(a.IDs, starting) {
		r.pending = nil
		r.answer(a)
	}
}

func (r *Roster) answer(a *Answer) {
	for _, id := range a.IDs {
		if p := &r.processes[id]; !p.admitted && a.Refusal == Granted {
			p.admitted, a.Number = true, r.worlds+1
		}
	}
	r.worlds, a.Spare = max(r.worlds, a.Number), r.replacementsLeft()
	r.owner.Answer(*a)
}
