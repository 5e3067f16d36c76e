package spin

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMutexExcludes(t *testing.T) {
	var m Mutex
	var all sync.WaitGroup
	count := 0
	for range 8 {
		all.Go(func() {
			for range 2000 {
				m.Lock()
				count++
				m.Unlock()
			}
		})
	}
	all.Wait()
	assert.Equal(t, 16_000, count)
}

func TestAHolderThatSharesStarvesNobody(t *testing.T) {
	var m Mutex
	var served atomic.Bool
	var contender sync.WaitGroup
	m.Lock()
	assert.False(t, m.TryLock())
	contender.Go(func() {
		m.Lock()
		served.Store(true)
		m.Unlock()
	})
	for !served.Load() {
		if m.Wanted() {
			m.ShareUnlocking()
		}
	}
	m.Unlock()
	contender.Wait()
	assert.False(t, m.Wanted())
}
