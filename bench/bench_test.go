package main

import (
	"bytes"
	"context"
	"encoding/json"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func output(t *testing.T, ranks int, flags string) []byte {
	o, err := parseOptions(strings.Fields("-time 1ns " + flags))
	require.NoError(t, err)
	var out bytes.Buffer
	mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error { return run(ctx, world, o, &out) })
	return out.Bytes()
}

// measured returns the names of the tests that gave sound figures, by layer.
func measured(t *testing.T, ranks int, flags string) map[string]string {
	var r report
	require.NoError(t, json.Unmarshal(output(t, ranks, "-json "+flags), &r))
	assert.Equal(t, ranks, r.Ranks)
	names := map[string]string{}
	for _, result := range r.Results {
		assert.Positive(t, result.Rate)
		assert.LessOrEqual(t, result.Median, result.P99)
		assert.InDelta(t, result.Rate*float64(result.Bytes), result.Bandwidth*1e6, 1)
		if !strings.HasSuffix(names[result.Layer], " "+result.Test) {
			names[result.Layer] += " " + result.Test
		}
	}
	return names
}

func TestEveryLayerRunsAllItsTests(t *testing.T) {
	assert.Equal(t, map[string]string{
		"uct": " am",
		"ucp": " tag am put get fetchadd cswap",
		"mpi": " tag am put get fetchadd cswap barrier bcast allreduce allgather alltoall",
	}, measured(t, 3, "-layer uct,ucp,mpi -sizes 75"))
}

func TestLowerLayersKeepToTheAllowedTransport(t *testing.T) {
	t.Setenv("GORUN_TRANSPORTS", "tcp")
	table := string(output(t, 2, "-layer uct,ucp -test am -sizes 1,9K"))
	assert.Regexp(t, `(?s)uct on tcp +bytes +median µs +99% µs +MB/s +ops/s\nam +1 .*am +9216 .*ucp on tcp`, table)
}

func TestManyGoroutinesAndIdleRanksRun(t *testing.T) {
	assert.Equal(t, map[string]string{"mpi": " tag"}, measured(t, 2, "-sizes 8 -with context,goroutines"))
	assert.Equal(t, map[string]string{"mpi": " barrier"}, measured(t, 4, "-test barrier -with idle"))
}

func TestBackgroundConditionsLastUntilStopped(t *testing.T) {
	collections := func() int64 {
		var stats debug.GCStats
		debug.ReadGCStats(&stats)
		return stats.NumGC
	}
	b := &bench{ctx: t.Context(), options: options{conditions: []string{cancellable, busyCollector, busyCores}}}
	before := collections()
	stop := b.startConditions()
	assert.Eventually(t, func() bool { return collections() > before }, time.Minute, time.Millisecond)
	assert.Greater(t, runtime.NumGoroutine(), 1+runtime.GOMAXPROCS(0))
	require.NoError(t, b.ctx.Err())
	stop()
	assert.Error(t, b.ctx.Err())
}

// A garbler is a messenger that returns what was sent, but for one byte.
type garbler struct {
	data []byte
	at   int
}

func (g *garbler) send(data []byte, _ int) error {
	g.data = bytes.Clone(data)
	g.data[g.at]++
	return nil
}

func (g *garbler) receive(int, int) ([]byte, error) { return g.data, nil }

func TestWrongDataIsAnError(t *testing.T) {
	mpitest.Run(t, 1, func(_ context.Context, world *mpi.Comm) error {
		for at, thorough := range map[int]bool{0: false, 50: true, 99: false} {
			b := &bench{options: options{sizes: []int{100}}, pair: world, thorough: thorough}
			assert.ErrorContains(t, b.messages(&garbler{at: at}, 100, 0).single.step(7), "wrong data")
		}
		return nil
	})
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var samples []time.Duration
	for i := range 200 {
		samples = append(samples, time.Duration(i+1))
	}
	assert.EqualValues(t, 100, percentile(samples, 50))
	assert.EqualValues(t, 198, percentile(samples, 99))
	assert.EqualValues(t, 1, percentile(samples[:1], 99))
}

func TestBadFlagsSayWhatIsWanted(t *testing.T) {
	for flags, want := range map[string]string{
		"-layer ucx":           "want a list of uct, ucp, mpi",
		"-sizes 8,0":           `"0" is not a size`,
		"-sizes 2000M":         "from 1 to 1024M",
		"-layer uct -test put": "uct has am alone",
		"-time 0":              "above 0",
		"tag":                  `"tag" is not a flag`,
	} {
		_, err := parseOptions(strings.Fields(flags))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzSizes(f *testing.F) {
	f.Add(defaultSizes)
	f.Add("9223372036854775807M")
	f.Fuzz(func(t *testing.T, text string) {
		var o options
		if o.setSizes(text) == nil {
			for _, size := range o.sizes {
				require.True(t, 1 <= size && size*o.window(size) <= o.maxInFlight())
			}
		}
	})
}
