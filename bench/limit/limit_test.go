package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func needCores(t *testing.T) [2]int {
	cpus, err := twoCores()
	if err != nil {
		t.Skip(err)
	}
	return cpus
}

func TestEveryProbeGivesAFigure(t *testing.T) {
	needCores(t)
	var table strings.Builder
	require.NoError(t, run(&table, 0))
	for _, p := range probes {
		assert.Regexp(t, fmt.Sprintf(`%s +%d( +\d+\.\d+){2}\n`, p.name, p.bytes), table.String())
	}
}

func TestAFailureEndsBothThreads(t *testing.T) {
	cpus, broken := needCores(t), errors.New("broken")
	for _, p := range probes {
		open := p.open
		p.open = func(bytes int, over *atomic.Bool) (pair, error) {
			steps, err := open(bytes, over)
			steps.follow = func(uint64) error { return broken }
			return steps, err
		}
		_, err := p.measure(cpus, 0)
		assert.ErrorIs(t, err, broken)
	}
}

func TestWrongDataIsAnError(t *testing.T) {
	for at := range 3 {
		m := newMessage(3).stamp(1)
		require.NoError(t, m.check(1))
		m[at]++
		require.ErrorContains(t, m.check(1), "wrong data")
	}
	var word atomic.Uint64
	word.Store(3)
	assert.ErrorContains(t, await(&word, 2, new(atomic.Bool)), "wrong data")
}
