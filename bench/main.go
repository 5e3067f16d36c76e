// Bench measures latency, bandwidth and message rate, and checks the data that it moves.
//
//	gorun -np 2 ./bench
//	gorun -np 2 -transports tcp ./bench -layer uct,ucp,mpi -test am -sizes 8,1M
//	gorun -np 2 ./bench -with context,gc -json
//
// Ranks 0 and 1 talk, and collectives take in every rank. README.md explains the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

func main() {
	o, err := parseOptions(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage())
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench: %v\nRun 'bench -h' for usage.\n", err)
		os.Exit(2)
	}
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error { return run(ctx, world, o, os.Stdout) })
}

// A bench is one rank's part in a run.
type bench struct {
	options
	ctx context.Context
	// pair is ranks 0 and 1, and nil on the others. group is the ranks that run the collectives.
	pair, group *mpi.Comm
	oneHost     bool
	report      *report
	// thorough has every byte written and checked, and not just each end of a message.
	thorough bool
}

func run(ctx context.Context, world *mpi.Comm, o options, out io.Writer) error {
	if world.Size() < 2 {
		return errors.New("bench needs two ranks; start it with gorun -np 2")
	}
	if o.has(idleRanks) && world.Size() == 2 {
		return errors.New("-with idle needs ranks to spare; start it with gorun -np 64")
	}
	if world.Rank() != 0 {
		out = io.Discard
	}
	b := &bench{options: o, ctx: ctx, report: newReport(out, o, world.Size())}
	if err := b.splitComms(world); err != nil {
		return err
	}
	if b.group != nil {
		defer b.startConditions()()
		for _, layer := range o.layers {
			if err := b.runLayer(layer); err != nil {
				return err
			}
		}
	}
	if err := world.Barrier(ctx); err != nil {
		return err
	}
	return b.report.finish()
}

func (b *bench) splitComms(world *mpi.Comm) (err error) {
	color := mpi.Undefined
	if world.Rank() < 2 {
		color = 0
	}
	if b.pair, err = world.Split(b.ctx, color, 0); err != nil {
		return err
	}
	if b.pair != nil {
		local, err := b.pair.SplitHost(b.ctx)
		if err != nil {
			return err
		}
		b.oneHost = local.Size() == 2
		local.Free()
	}
	if !b.has(idleRanks) {
		b.group = world
		return nil
	}
	// Idle ranks matter most once the pair has connections to them.
	b.group = b.pair
	hello := make([]byte, 32<<10*world.Size())
	return mpi.Alltoall(b.ctx, world, hello, hello)
}

func (b *bench) runLayer(name string) error {
	var l layer
	if b.pair != nil {
		var err error
		if l, err = b.openLayer(name); err != nil {
			return fmt.Errorf("layer %s: %w", name, err)
		}
		defer l.close()
	}
	for _, t := range b.testsOf(name) {
		comm := b.pair
		if t.collective {
			comm = b.group
		}
		if comm == nil {
			continue
		}
		for _, size := range t.sizes(b.sizes) {
			r, err := b.measure(comm, &l, t, size)
			if err != nil {
				return fmt.Errorf("%s of %d bytes, in layer %s: %w", t.name, size, name, err)
			}
			r.Layer, r.Transport = name, l.transport
			b.report.add(r)
		}
	}
	if b.pair == nil {
		return nil
	}
	return l.barrier(b.ctx, b.pair) // neither closes what the other still uses
}

// testsOf returns the chosen tests that a layer can run.
func (o options) testsOf(layer string) []test {
	return slices.DeleteFunc(slices.Clone(tests), func(t test) bool {
		return !slices.Contains(t.layers, layer) || len(o.tests) > 0 && !slices.Contains(o.tests, t.name) ||
			o.has(manyGoroutines) && !t.concurrent
	})
}
