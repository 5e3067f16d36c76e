package bootstrap

import (
	"context"
	"fmt"
	"os"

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
func (alone) Listen(func(int, Note))  {}
func (alone) Tell(int, Note)          {}
func (alone) Finalize() error         { return nil }
func (alone) Close()                  {}

func (alone) Abort(status int, reason string) {
	fmt.Fprintln(os.Stderr, DescribeAbort(0, status, reason))
	os.Exit(ExitStatus(status))
}
