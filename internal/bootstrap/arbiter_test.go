package bootstrap

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var unreachable = Note{Kind: Unreachable, Data: []byte("no\nroute")}

func quietArbiter(hostOf ...int) *Arbiter { return NewArbiter(hostOf, func(int, int, Note) {}) }

func TestArbiterEndsOneSideOfALinkAndNeverBoth(t *testing.T) {
	a := quietArbiter(0, 0)
	assert.Equal(t, &Expulsion{1, "rank 1 cannot reach rank 0: no route"}, a.Take(1, 0, unreachable, time.Now()))
	assert.Nil(t, a.Take(0, 1, unreachable, time.Now()))
	assert.Nil(t, a.Take(1, 0, unreachable, time.Now()))
}

func TestArbiterBlamesNoLinkForADeath(t *testing.T) {
	a := quietArbiter(0, 0)
	a.Lose(0)
	assert.Nil(t, a.Take(1, 0, unreachable, time.Now()))
}

func TestArbiterEndsTheRankThatHasMoreSuspectLinks(t *testing.T) {
	now := time.Now()
	a := quietArbiter(0, 0, 0)
	a.Take(0, 1, Note{Kind: Pong, OutOfDescriptors: true}, now)
	assert.Equal(t, 0, a.Take(1, 0, unreachable, now).Rank)

	for age, loser := range map[time.Duration]int{time.Second: 0, time.Hour: 1} {
		a = quietArbiter(0, 0, 0)
		a.Take(2, 0, Note{Kind: Pong}, now)
		assert.Equal(t, loser, a.Take(0, 1, unreachable, now.Add(age)).Rank)
	}
}

func TestArbiterKeepsToOneSideOfACutBetweenHosts(t *testing.T) {
	hostOf := []int{0, 1, 0, 1, 0, 1}
	a := quietArbiter(hostOf...)
	eachCutLink := func(f func(from, to int)) {
		for from := range hostOf {
			for to := range hostOf {
				if hostOf[from] != hostOf[to] {
					f(from, to)
				}
			}
		}
	}
	eachCutLink(func(from, to int) { a.Take(from, to, Note{Kind: Pong}, time.Now()) })
	losers := []int{a.Take(5, 4, unreachable, time.Now()).Rank, a.Take(4, 3, unreachable, time.Now()).Rank}
	eachCutLink(func(from, to int) {
		if expulsion := a.Take(from, to, unreachable, time.Now()); expulsion != nil {
			losers = append(losers, expulsion.Rank)
		}
	})
	assert.Equal(t, []int{5, 3, 1}, losers)
}

func TestArbiterAnswersForARankThatHasFinished(t *testing.T) {
	var passed []string
	a := NewArbiter([]int{0, 0, 0}, func(from, to int, n Note) { passed = append(passed, fmt.Sprint(from, to, n.Kind)) })
	a.Take(1, 0, Note{Kind: Ping}, time.Now())
	a.Finish(0)
	assert.Nil(t, a.Take(2, 0, unreachable, time.Now()))
	assert.Equal(t, []string{fmt.Sprint(1, 0, Ping), fmt.Sprint(0, 1, Departed), fmt.Sprint(0, 2, Departed)}, passed)
}

func FuzzDecodeNote(f *testing.F) {
	f.Add(unreachable.Encode())
	f.Add([]byte{byte(Pong), 1})
	f.Fuzz(func(t *testing.T, b []byte) {
		if n, ok := DecodeNote(b); ok {
			require.Equal(t, b, n.Encode())
		}
	})
}
