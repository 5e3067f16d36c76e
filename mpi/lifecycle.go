package mpi

import (
	"context"
	"os"

	"github.com/gorun-mpi/gorun/internal/core"
)

// Main is a whole program's main: [Init], run, and [Comm.Finalize]. An error from any
// of them is printed with the rank, and ends the job with status 1. Signals do not
// cancel the context, so a program that catches SIGTERM can still save a checkpoint.
func Main(run func(ctx context.Context, world *Comm) error) {
	ctx := context.Background()
	core.Main(ctx, wording{}, func(world *core.Comm) error {
		if err := run(ctx, (*Comm)(world)); err != nil || world.Finalizing() {
			return err
		}
		return (*Comm)(world).Finalize(ctx)
	})
}

// Init joins the job that started this process, and returns the communicator of all
// its ranks. Without a launcher that is a world of one. Init waits for every rank,
// with no deadline but its context. A rank can join only once.
//
// In a replacement or a joiner, it waits for the [Comm.Repair] or [Comm.Grow] that admits the process, and returns what that does.
func Init(ctx context.Context, opts ...Option) (*Comm, error) {
	if ctx == nil {
		return nil, noComm.check(ctx, "Init")
	}
	options := make([]core.Option, len(opts))
	for i, opt := range opts {
		options[i] = core.Option(opt)
	}
	return asComm(core.Init(ctx, wording{}, options))
}

// An Option changes how [Init] sets a rank up. All ranks should pass the same ones.
type Option core.Option

// WithTransports allows only these transports, such as "shm" or "tcp", for messages
// to other ranks. It overrides gorun's -transports and GORUN_TRANSPORTS.
func WithTransports(names ...string) Option {
	return Option(core.NewOption(func(c *core.Config) { c.Allowed = names }))
}

// Abort ends the whole job with this exit status. It does not return.
func (c *Comm) Abort(code int) {
	if c.Size() == 0 {
		os.Exit(code)
	}
	c.core().Abort(code)
}

// Finalize ends this rank's part in the job. It is called once, on any world: what [Init], [Comm.Repair] or [Comm.Grow] has returned.
// It is collective over all the job's living ranks, newcomers too, and works on a revoked world. It delivers all that was sent, runs the
// handlers of all active messages, and drops what nothing receives. It returns
// [ErrMismatch] if ranks disagreed on a collective and no call has said so.
//
// It also delivers what was posted to each [Mailbox] that is neither freed nor revoked, and what the handlers post in turn.
//
// It warns on standard error of messages never received, requests never finished,
// and requests whose error no call has returned.
func (c *Comm) Finalize(ctx context.Context) error {
	if err := c.check(ctx, "Finalize"); err != nil {
		return err
	}
	return c.core().Finalize(ctx)
}
