package mpi

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
)

// Main is a whole program's main: [Init], run, and [Comm.Finalize]. An error from any
// of them is printed with the rank, and ends the job with status 1. Signals do not
// cancel the context, so a program that catches SIGTERM can still save a checkpoint.
func Main(run func(ctx context.Context, world *Comm) error) {
	ctx := context.Background()
	job, err := bootstrap.Find(ctx)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mpi: Init:", err)
		os.Exit(1)
	}
	world, err := join(ctx, job, nil)
	if err == nil {
		err = run(ctx, world)
	}
	if err == nil && !world.process.finalizing.Load() {
		err = world.Finalize(ctx)
	}
	if err != nil {
		job.Abort(1, err.Error())
	}
}

// Init joins the job that started this process, and returns the communicator of all
// its ranks. Without a launcher that is a world of one. Init waits for every rank,
// with no deadline but its context. A rank can join only once.
func Init(ctx context.Context, opts ...Option) (*Comm, error) {
	if ctx == nil {
		return nil, noComm.check(ctx, "Init")
	}
	job, err := bootstrap.Find(ctx)
	if err != nil {
		return nil, fmt.Errorf("mpi: Init: %w", err)
	}
	world, err := join(ctx, job, opts)
	if err != nil {
		job.Close()
	}
	return world, err
}

// Abort ends the whole job with this exit status. It does not return.
func (c *Comm) Abort(code int) {
	if !c.usable(context.Background()) {
		os.Exit(code)
	}
	// Only a rank that is a goroutine gets to run this.
	defer c.process.close()
	c.process.job.Abort(code, "")
}

// Finalize ends this rank's part in the job. It is collective over the living ranks
// of the world, and works on a revoked one. It delivers all that was sent, runs the
// handlers of all active messages, and drops what nothing receives. It returns
// [ErrMismatch] if ranks disagreed on a collective and no call has said so.
//
// It warns on standard error of messages never received, requests never finished,
// and requests whose error no call has returned.
func (c *Comm) Finalize(ctx context.Context) error {
	if err := c.check(ctx, "Finalize"); err != nil {
		return err
	}
	p := c.process
	if c != p.world {
		return c.misuse("Finalize", "this is not the world; use Free on other communicators")
	}
	if p.finalizing.Swap(true) {
		return c.fail("Finalize", "it was called before", ErrFinalized)
	}
	mismatch, err := p.leave(ctx)
	p.close()
	if err != nil {
		p.job.Close()
		return c.explain("Finalize", Undefined, err)
	}
	if mismatch != "" {
		err = c.fail("Finalize", "ranks disagreed: "+mismatch, ErrMismatch)
	}
	return errors.Join(err, p.job.Finalize())
}
