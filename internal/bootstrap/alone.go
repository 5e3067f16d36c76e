package bootstrap

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/gorun-mpi/gorun/internal/report"
)

// alone is a world of one: a program that no launcher started.
type alone struct{ self Self }

func newAlone() alone {
	self := newSelf(0, 1, randomKey())
	self.OneHost = true
	return alone{self}
}

func (a alone) Self() Self { return a.self }

func (alone) Exchange(_ context.Context, address []byte) ([]Member, error) {
	return []Member{{Address: address}}, nil
}

func (alone) Watch(func(rank int))    {}
func (alone) Observe(report.Observer) {}
func (alone) Finalize() error         { return nil }
func (alone) Close()                  {}

func (alone) Abort(status int, reason string) {
	fmt.Fprintln(os.Stderr, DescribeAbort(0, status, reason))
	os.Exit(ExitStatus(status))
}

// DescribeAbort words a call of [Job.Abort] for the user.
func DescribeAbort(rank, status int, reason string) string {
	if reason == "" {
		return fmt.Sprintf("rank %d aborted with status %d", rank, status)
	}
	return fmt.Sprintf("rank %d failed: %s", rank, strings.TrimRight(reason, "\n"))
}

// ExitStatus fits the status of an abort into the byte that a process can exit
// with. It wraps as exit(3) does, except that a failure never becomes 0.
func ExitStatus(status int) int {
	if status != 0 && byte(status) == 0 {
		return 1
	}
	return int(byte(status))
}
