package roster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type ledger struct {
	started [][2]int
	answers []Answer
	waiting []bool
}

func (l *ledger) Replace(id, former int) { l.started = append(l.started, [2]int{id, former}) }
func (l *ledger) Answer(a Answer)        { l.answers = append(l.answers, a) }
func (l *ledger) OnWaiting(waiting bool) { l.waiting = append(l.waiting, waiting) }

func withDead(size, spare int, dead ...int) (*Roster, *ledger) {
	l := new(ledger)
	r := New(size, spare, l)
	for _, id := range dead {
		r.Lose(id)
	}
	return r, l
}

func TestARepairIsAnsweredOnceWhenEveryReplacementIsReady(t *testing.T) {
	r, l := withDead(3, 5, 0, 2)
	for range 2 {
		r.Ask(Request{Context: 7, IDs: []int{2, 1, 0}, Dead: []int{0, 2}})
	}
	assert.Equal(t, [][2]int{{3, 2}, {4, 0}}, l.started)
	r.Ready(4)
	require.Empty(t, l.answers)
	r.Ready(3)
	assert.Equal(t, []Answer{{Context: 7, IDs: []int{3, 1, 4}, Number: 1, Spare: 3}}, l.answers)
	assert.Equal(t, []int{2, 3, 3}, []int{r.RankOf(3), r.Latest(2), r.Ranks()})
}

func TestAReplacementThatDiesIsReplacedWhileAnyIsLeft(t *testing.T) {
	r, l := withDead(2, 2, 1)
	r.Ask(Request{Context: 7, IDs: []int{0, 1}, Dead: []int{1}})
	r.Lose(2)
	require.Empty(t, l.answers)
	r.Lose(3)
	assert.Equal(t, [][2]int{{2, 1}, {3, 2}}, l.started)
	assert.Equal(t, []Answer{{Context: 7, IDs: []int{0, 3}, Number: 1}}, l.answers)
}

func TestARefusalStartsNobody(t *testing.T) {
	r, l := withDead(4, 1, 1, 2)
	r.Ask(Request{Context: 1, IDs: []int{0, 1, 2, 3}, Dead: []int{1, 2}})
	r.Ask(Request{Context: 2, IDs: []int{0, 1}, Dead: []int{1}})
	r.Ask(Request{Context: 3, IDs: []int{0, 9}})
	require.Empty(t, l.started)
	r.Ask(Request{Context: 4, IDs: []int{0, 1, 3}, Dead: []int{1}})
	r.Ask(Request{Context: 5, IDs: []int{0, 3}})
	assert.Equal(t, []Answer{
		{Context: 1, IDs: []int{0, 1, 2, 3}, Refusal: TooFewSpare, Spare: 1},
		{Context: 2, IDs: []int{0, 1}, Refusal: Incomplete, Spare: 1},
		{Context: 5, IDs: []int{0, 3}, Refusal: Incomplete},
	}, l.answers)
}

func TestJoinersComeInTogetherOrNotAtAll(t *testing.T) {
	r, l := withDead(1, 0)
	slow, quick, doomed := r.Offer(2), r.Offer(1), r.Offer(2)
	for _, id := range []int{slow[0], quick[0], doomed[0], doomed[1]} {
		r.Ready(id)
	}
	r.Lose(doomed[0])
	r.Ask(Request{Context: 1, IDs: []int{0}})
	r.Ask(Request{Context: 2, IDs: []int{0, 3}})
	r.Ready(slow[1])
	r.Ask(Request{Context: 3, IDs: []int{0, 3}})
	assert.Equal(t, []Answer{
		{Context: 1, IDs: []int{0, 3}, Number: 1}, {Context: 2, IDs: []int{0, 3}}, {Context: 3, IDs: []int{0, 3, 1, 2}, Number: 2},
	}, l.answers)
	assert.Equal(t, []bool{true, false, true, false}, l.waiting)
	assert.False(t, r.Admitted(doomed[1]))
}

func TestNoReplacementStartsBeyondTheLimitOnProcesses(t *testing.T) {
	r, l := withDead(1, 5, 0)
	r.Offer(r.Room())
	r.Ask(Request{Context: 1, IDs: []int{0}, Dead: []int{0}})
	assert.Equal(t, []Answer{{Context: 1, IDs: []int{0}, Refusal: TooFewSpare}}, l.answers)
}
