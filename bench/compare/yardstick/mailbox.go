package main

// Many small values, each of 8 bytes. A step ends when every rank knows that all have been handled.

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/mpi"
)

// An operation is a thousand values, so its microseconds are a value's nanoseconds.
const thousands = 256

// valuesInStep is fewer in tests.
var valuesInStep uint64 = thousands * 1000

// A tally numbers the values that a rank posts to the next, and checks those that it gets.
type tally struct {
	mailbox *mpi.Mailbox[uint64]
	posted  uint64
	handled atomic.Uint64
	due     uint64 // how many should have been handled
}

func (x *bench) openMailbox(kind string) (free func()) {
	if kind != "post" && kind != "crosspost" && kind != "quiesce" {
		return func() {}
	}
	t := &tally{}
	var err error
	t.mailbox, err = mpi.NewMailbox(x.ctx, x.c, func(_ *mpi.Mailbox[uint64], _ int, batch []uint64) {
		want := t.handled.Load()
		for _, v := range batch {
			check(v == want)
			want++
		}
		t.handled.Store(want)
	})
	must(err)
	x.tally = t
	return func() { must(t.mailbox.Free(x.ctx)) }
}

// postAll has the first ranks each post count values.
func (x *bench) postAll(ranks int, count uint64) {
	t := x.tally
	if x.rank < ranks {
		ctx, m, dest, end := x.ctx, t.mailbox, x.after(1), t.posted+count
		for v := t.posted; v < end; v++ {
			must(m.Post(ctx, v, dest))
		}
		t.posted = end
	}
	must(t.mailbox.Quiesce(x.ctx))
	if x.after(-1) < ranks {
		t.due += count
	}
	check(t.handled.Load() >= t.due) // a faster rank may have begun the next step
}

func (x *bench) post(int)      { x.postAll(1, valuesInStep) }
func (x *bench) crosspost(int) { x.postAll(x.size, valuesInStep) }
func (x *bench) quiesce(int)   { x.postAll(x.size, 1) }
