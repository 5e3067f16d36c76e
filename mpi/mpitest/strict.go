package mpitest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// Strict is [Run], but a stall of 2 seconds fails the test with its report, and so does anything that Finalize warns of.
//
// A stall ends the ranks as any failure does. Ranks that retry a call have stalled too, so a loop of
// retries must end when its context does. Nothing counts as a stall while the test's process computes.
func Strict(t testing.TB, n int, f func(ctx context.Context, world *mpi.Comm) error, opts ...mpi.Option) {
	t.Helper()
	var warnings warningLog
	r := &run{stallTime: strictStallTime, warnings: &warnings}
	r.onStall = func(text string) { r.end(errors.New("stalled: " + text)) }
	r.execute(t, n, f, opts)
	for _, warning := range warnings.list() {
		t.Errorf("mpitest: %s", warning)
	}
}

const strictStallTime = 2 * time.Second

// A warningLog collects the warnings of all ranks.
type warningLog struct {
	mu       sync.Mutex
	warnings []string
}

func (l *warningLog) Write(warning []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.warnings = append(l.warnings, strings.TrimSpace(string(warning)))
	return len(warning), nil
}

func (l *warningLog) list() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.warnings
}
