package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/signals"
	"github.com/gorun-mpi/gorun/mpi"
)

// tally notes each signal in its own file of a folder, since its output may be lost. After SIGTERM it
// waits long enough for any second copy, prints more than a pipe holds, and needs the others to save its work.
func tally(ctx context.Context, world *mpi.Comm) error {
	caught := make(chan os.Signal, 16)
	signal.Notify(caught, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGXCPU, syscall.SIGABRT, syscall.SIGINT, syscall.SIGTERM)
	notes, err := os.Create(fmt.Sprint(os.Args[2], "/", world.Rank()))
	if err != nil {
		return err
	}
	fmt.Fprint(notes, "up")
	for quiet := (<-chan time.Time)(nil); ; {
		select {
		case sig := <-caught:
			if fmt.Fprint(notes, " ", unix.SignalName(sig.(syscall.Signal))); sig == syscall.SIGTERM {
				quiet = time.After(2 * signals.Spread)
			}
		case <-quiet:
			_, _ = os.Stdout.Write(bytes.Repeat([]byte("saving\n"), 50_000))
			if err := pass(ctx, world, 8); err != nil {
				return err
			}
			fmt.Fprint(notes, " saved")
			return nil
		}
	}
}
