package coll

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMembersPlacedInBlocksOrInTurnKeepNoListOfRanks(t *testing.T) {
	const size, hosts = 1 << 18, 8
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, hostOf := range map[string]func(int) int{
		"blocks":  func(rank int) int { return rank / (size / hosts) },
		"in turn": func(rank int) int { return rank % hosts },
	} {
		before := heap()
		m := NewMembers(size-1, size, hostOf, nil)
		assert.Less(t, heap()-before, int64(size), name)
		assert.Equal(t, hosts-1, m.hostOf(size-1), name)
		assert.Equal(t, size/hosts-1, m.local.me, name)
	}
}
