package core_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/uct/self"
)

// A faultyJob is a job that survives, on a faultyNetwork.
type faultyJob struct {
	*faultyNetwork
	timeout time.Duration

	mu      sync.Mutex
	rulings map[int]string // by the rank that was ended
	groups  map[int][]int  // by the rank that finished
}

func newFaultyJob(size int, timeout time.Duration) *faultyJob {
	return &faultyJob{faultyNetwork: newFaultyNetwork(size), timeout: timeout, rulings: map[int]string{}, groups: map[int][]int{}}
}

type timedJob struct {
	bootstrap.Job
	timeout time.Duration
}

func (j timedJob) Self() bootstrap.Self {
	s := j.Job.Self()
	s.Timeout = j.timeout
	return s
}

// run makes so many Alltoalls in the recovery loop. Each rank calls before ahead of each, and of Finalize.
func (j *faultyJob) run(t *testing.T, steps int, before func(rank, step int)) {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	var ranks sync.WaitGroup
	for rank, job := range bootstrap.InProcess(j.size, j.onRuling) {
		ranks.Go(func() {
			world, err := mpi.Init(bootstrap.WithJob(ctx, timedJob{job, j.timeout}),
				harness.WithCandidates(self.Transport{}, j.transport(rank)), mpi.WithTransports(), harness.WithWarnings(io.Discard))
			if err != nil {
				t.Error(err)
				return
			}
			comm := world
			for step := 0; step < steps && err == nil; step++ {
				before(rank, step)
				comm, err = alltoallWithTheLiving(ctx, comm)
			}
			var group []int
			for member := range comm.Size() {
				group = append(group, comm.WorldRank(member))
			}
			before(rank, steps)
			err = errors.Join(err, world.Finalize(ctx))
			j.mu.Lock()
			defer j.mu.Unlock()
			if _, ended := j.rulings[rank]; !ended && assert.NoError(t, err) {
				j.groups[rank] = group
			}
		})
	}
	ranks.Wait()
	require.NoError(t, ctx.Err(), "the job hangs")
}

func (j *faultyJob) onRuling(rank, _ int, reason string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rulings[rank] = reason
}

func alltoallWithTheLiving(ctx context.Context, c *mpi.Comm) (*mpi.Comm, error) {
	for {
		err := mpi.Alltoall(ctx, c, make([]int, c.Size()), make([]int, c.Size()))
		if err != nil && !errors.Is(err, mpi.ErrRankFailed) && !errors.Is(err, mpi.ErrRevoked) {
			return c, err
		}
		if err != nil {
			c.Revoke()
		}
		if worked, err := c.Agree(ctx, err == nil); worked || err != nil {
			return c, err
		}
		if c, err = c.Shrink(ctx); err != nil {
			return c, err
		}
	}
}

// requireOneGroup allows the group members that were ended after its last step.
func (j *faultyJob) requireOneGroup(t *testing.T) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	story := fmt.Sprint(j.groups, j.rulings)
	require.NotEmpty(t, j.groups, story)
	for rank, group := range j.groups {
		for _, theirs := range j.groups {
			require.Equal(t, group, theirs, story)
		}
		require.Contains(t, group, rank, story)
	}
}

func TestRanksThatFinishAreInOneGroupWhateverLinksFail(t *testing.T) {
	const steps = 4
	var jobs sync.WaitGroup
	var ended atomic.Int64
	for seed := range uint64(linkSeeds) {
		jobs.Go(func() {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				j := newFaultyJob(3+random.IntN(3), 100*time.Millisecond)
				faults := map[[2]int][]func(){} // by rank and step
				count := 1 + random.IntN(4)
				for range count {
					pair, kind := random.Perm(j.size), fault(1+random.IntN(int(faultKinds)-1))
					at, lasts := [2]int{pair[0], random.IntN(steps + 1)}, time.Duration(random.IntN(3))*30*time.Millisecond
					faults[at] = append(faults[at], func() {
						if j.set(pair[0], pair[1], kind); lasts > 0 {
							time.AfterFunc(lasts, func() { j.set(pair[0], pair[1], sound) })
						}
					})
				}
				j.run(t, steps, func(rank, step int) {
					for _, strike := range faults[[2]int{rank, step}] {
						strike()
					}
				})
				j.requireOneGroup(t)
				assert.LessOrEqual(t, len(j.rulings), count, "a fault ends one side at most")
				ended.Add(int64(len(j.rulings)))
			})
		})
		if seed%8 == 7 {
			jobs.Wait()
		}
	}
	jobs.Wait()
	assert.Positive(t, ended.Load())
}

const linkSeeds = 24

func TestOutageWithinTheTimeoutEndsNobody(t *testing.T) {
	for _, step := range []int{0, 1} {
		j := newFaultyJob(3, time.Hour)
		var once sync.Once
		j.run(t, 2, func(_, at int) {
			if at == step {
				once.Do(func() {
					j.set(1, 2, down)
					time.AfterFunc(100*time.Millisecond, func() { j.set(1, 2, sound) })
				})
			}
		})
		j.requireOneGroup(t)
		assert.Empty(t, j.rulings)
	}
}

func TestRankThatNobodyReachesIsTheOneThatEnds(t *testing.T) {
	// A handshake that takes a tenth of the timeout puts a sound link in doubt too, so leave room for a busy machine.
	j := newFaultyJob(4, 3*time.Second)
	for peer := 1; peer < j.size; peer++ {
		j.set(0, peer, down)
	}
	j.run(t, 1, func(int, int) {})
	j.requireOneGroup(t)
	assert.Equal(t, []int{1, 2, 3}, j.groups[1])
	assert.Regexp(t, `^rank \d cannot reach rank \d: tcp: the cable is out$`, j.rulings[0])
}

func TestRanksThatNoTransportJoinsStillAgree(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		agreed, err := c.Agree(ctx, c.Rank() != 2)
		require.NoError(t, err)
		require.False(t, agreed)
		require.Empty(t, c.Failed())
	}, harness.WithCandidates(self.Transport{}), mpi.WithTransports())
}
