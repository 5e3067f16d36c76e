package mailbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func everyCall(ctx context.Context, m *mpi.Mailbox[int]) map[string]error {
	return map[string]error{
		"Post": m.Post(ctx, 1, 0), "Post to ProcNull": m.Post(ctx, 1, mpi.ProcNull), "Quiesce": m.Quiesce(ctx), "Free": m.Free(ctx),
	}
}

func TestMisuseIsRefusedAndChangesNothing(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var noContext context.Context
		var noComm *mpi.Comm
		handled, handle := 0, func(*mpi.Mailbox[int], int, []int) {}
		m := open(ctx, t, c, func(*mpi.Mailbox[int], int, int) { handled++ })
		require.NoError(t, m.Post(ctx, 1, 0))
		harness.AllAre(t, everyCall(ctx, nil), mpi.ErrArgument)
		harness.AllAre(t, everyCall(ctx, &mpi.Mailbox[int]{}), mpi.ErrArgument)
		harness.AllAre(t, everyCall(noContext, m), mpi.ErrArgument)
		harness.AllAre(t, map[string]error{
			"no handler":            harness.ErrorOf(mpi.NewMailbox[int](ctx, c, nil)),
			"no communicator":       harness.ErrorOf(mpi.NewMailbox(ctx, nil, handle)),
			"no context":            harness.ErrorOf(mpi.NewMailbox(noContext, c, handle)),
			"AnySource":             m.Post(ctx, 1, mpi.AnySource),
			"Quiesce of nil":        noComm.Quiesce(ctx),
			"Quiesce, with nothing": c.Quiesce(noContext),
		}, mpi.ErrArgument)
		require.EqualError(t, m.Post(ctx, 1, 1), "mpi: rank 0: Mailbox.Post to 1: there is no rank 1; the communicator has ranks 0 to 0")
		require.ErrorIs(t, m.Post(harness.Cancelled(ctx), 1, 0), context.Canceled)
		require.ErrorIs(t, harness.ErrorOf(mpi.NewMailbox(ctx, c, func(*mpi.Mailbox[string], int, []string) {})), mpi.ErrType)
		require.NoError(t, m.Free(ctx))
		assert.Equal(t, 1, handled)
		harness.AllAre(t, everyCall(ctx, m), mpi.ErrFinalized)
	})
}

func TestCallsAfterFinalizeFail(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		m := open(ctx, t, c, ignore[int])
		require.NoError(t, m.Post(ctx, 1, 0))
		require.NoError(t, c.Finalize(ctx))
		harness.AllAre(t, everyCall(ctx, m), mpi.ErrFinalized)
		require.ErrorIs(t, c.Quiesce(ctx), mpi.ErrFinalized)
	})
}

func atDepth(frames int, f func()) {
	if frames == 0 {
		f()
	} else {
		atDepth(frames-1, f)
	}
}

func TestHandlerThatWouldWaitForItselfGetsAnError(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var errs []error
		m := open(ctx, t, c, func(m *mpi.Mailbox[int], _, frames int) {
			atDepth(frames, func() { errs = append(errs, m.Quiesce(ctx), m.Free(ctx), c.Quiesce(ctx)) })
		})
		require.NoError(t, errors.Join(m.Post(ctx, 0, next(c)), m.Post(ctx, 500, next(c)), m.Free(ctx)))
		require.Len(t, errs, 6)
		for _, err := range errs {
			require.ErrorIs(t, err, mpi.ErrArgument)
			require.ErrorContains(t, err, "called from a handler")
		}
	})
}

func TestRanksThatDisagreeAreTold(t *testing.T) {
	for want, call := range map[string]func(ctx context.Context, t *testing.T, c *mpi.Comm) error{
		"NewMailbox of float64": func(ctx context.Context, _ *testing.T, c *mpi.Comm) error {
			if c.Rank() == 0 {
				return harness.ErrorOf(mpi.NewMailbox(ctx, c, func(*mpi.Mailbox[int64], int, []int64) {}))
			}
			return harness.ErrorOf(mpi.NewMailbox(ctx, c, func(*mpi.Mailbox[float64], int, []float64) {}))
		},
		"Mailbox.Free": func(ctx context.Context, t *testing.T, c *mpi.Comm) error {
			m := open(ctx, t, c, ignore[int])
			return [...]func(context.Context) error{m.Quiesce, m.Free}[c.Rank()](ctx)
		},
		"Barrier": func(ctx context.Context, _ *testing.T, c *mpi.Comm) error {
			return [...]func(context.Context) error{c.Quiesce, c.Barrier}[c.Rank()](ctx)
		},
	} {
		var errs [2]error
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) { errs[c.Rank()] = call(ctx, t, c) })
		require.ErrorIs(t, errors.Join(errs[:]...), mpi.ErrMismatch, want)
		for _, err := range errs {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestDeathFailsQuiesceAndThePostsToThatRankOnly(t *testing.T) {
	harness.RunEverywhere(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		arrived := make(chan struct{})
		// These values go to and fro for ever, so only the death can end Quiesce.
		m := open(ctx, t, c, func(m *mpi.Mailbox[bool], source int, isLast bool) {
			if isLast {
				close(arrived)
			} else {
				_ = m.Post(ctx, false, source)
			}
		})
		require.NoError(t, m.Post(ctx, false, 2))
		if c.Rank() == 2 {
			harness.AwaitSignal(ctx, t, c, 0)
			harness.AwaitSignal(ctx, t, c, 1)
			mpitest.Kill(c)
		}
		harness.Signal(ctx, t, c, 2)
		require.ErrorIs(t, m.Quiesce(ctx), mpi.ErrRankFailed)
		require.ErrorIs(t, c.Quiesce(ctx), mpi.ErrRankFailed)
		harness.Until(ctx, t, func() bool { return errors.Is(m.Post(ctx, false, 2), mpi.ErrRankFailed) })
		require.NoError(t, m.Post(ctx, true, 1-c.Rank()))
		<-arrived
		_, err := c.Agree(ctx, true)
		require.NoError(t, err)
		require.ErrorIs(t, m.Free(ctx), mpi.ErrRankFailed)
	})
}

func TestPostThatIsHeldBackEndsWithItsReceiverOrItsCommunicator(t *testing.T) {
	for _, kind := range []error{mpi.ErrRankFailed, mpi.ErrRevoked} {
		var stopper harness.Stopper
		stopped, heldBack := make(chan struct{}), make(chan struct{})
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			m := open(ctx, t, c, ignore[page])
			if c.Rank() == 1 {
				stopper.Stop(c)
				close(stopped)
				if <-heldBack; errors.Is(kind, mpi.ErrRankFailed) {
					mpitest.Kill(c)
				}
				return
			}
			<-stopped
			defer stopper.Resume()
			postUntilHeldBack(ctx, t, m, 1, 1)
			if close(heldBack); errors.Is(kind, mpi.ErrRevoked) {
				time.AfterFunc(time.Millisecond, c.Revoke)
			}
			var err error
			for err == nil {
				err = m.Post(ctx, page{}, 1)
			}
			require.ErrorIs(t, err, kind)
			require.ErrorContains(t, err, "Mailbox.Post to 1")
			require.NotContains(t, err.Error(), "Isend")
		}, stopper.Options()...)
	}
}

func TestRevokingTheCommunicatorRevokesItsMailbox(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		m := open(ctx, t, c, ignore[int])
		if c.Rank() == 0 {
			require.NoError(t, m.Post(ctx, 1, 0))
			c.Revoke()
		} else {
			require.ErrorIs(t, m.Quiesce(ctx), mpi.ErrRevoked)
		}
		harness.AllAre(t, everyCall(ctx, m), mpi.ErrRevoked)
	})
}

func TestMailboxSaysWhyItsCommunicatorWasRevoked(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		m := open(ctx, t, c, ignore[int])
		if c.Rank() == 0 {
			harness.AwaitSignal(ctx, t, c, 1)
			require.ErrorIs(t, c.Barrier(harness.Shortly(ctx, t)), context.DeadlineExceeded)
		} else {
			harness.Signal(ctx, t, c, 0)
		}
		require.ErrorContains(t, m.Quiesce(ctx), "rank 0 cancelled a collective")
		require.ErrorContains(t, m.Post(ctx, 1, 0), "rank 0 cancelled a collective")
	})
}

func TestCancelledQuiesceRevokesOnlyTheMailbox(t *testing.T) {
	gate := make(chan struct{})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		m := open(ctx, t, c, func(*mpi.Mailbox[int], int, int) { <-gate })
		if c.Rank() == 0 {
			defer close(gate)
			require.NoError(t, m.Post(ctx, 1, 1))
			require.ErrorIs(t, m.Quiesce(harness.Shortly(ctx, t)), context.DeadlineExceeded)
		} else {
			require.ErrorIs(t, m.Quiesce(ctx), mpi.ErrRevoked)
		}
		require.ErrorIs(t, m.Post(ctx, 1, 1), mpi.ErrRevoked)
		require.NoError(t, c.Quiesce(ctx))
	})
}

func TestQuiesceFailsIfARankFinalizesInstead(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if m := open(ctx, t, c, ignore[int]); c.Rank() == 0 {
			require.NoError(t, m.Post(ctx, 1, 1))
			require.ErrorIs(t, m.Quiesce(ctx), mpi.ErrFinalized)
			require.ErrorIs(t, c.Quiesce(ctx), mpi.ErrFinalized)
		}
	})
}
