//go:build heavy

package mpi_test

// These tests take some 5 GiB of memory. Run them without -race:
//
//	go test -tags heavy ./mpi

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func init() {
	programs["flood"], programs["huge"], programs["allreduce"] = program(flood), program(sendHuge), program(allreduceHuge)
}

func buildGorun(t *testing.T) string {
	gorun := filepath.Join(t.TempDir(), "gorun")
	said, err := exec.Command("go", "build", "-buildvcs=false", "-o", gorun, "../cmd/gorun").CombinedOutput()
	require.NoError(t, err, "%s", said)
	return gorun
}

// launch runs a program as real processes, once on each transport.
func launch(t *testing.T, name string, ranks int) {
	gorun := buildGorun(t)
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		if s.Name != s.Transport {
			t.Skip("gorun has no flag for this")
		}
		output, status := runProgram(t, name, gorun, "-np", fmt.Sprint(ranks), "-transports", s.Transport, "-timeout", "5m")
		require.Zero(t, status, output)
		require.Contains(t, output, "ok")
		t.Log(output)
	})
}

func peakMiB() int {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	if runtime.GOOS == "darwin" {
		return int(usage.Maxrss >> 20)
	}
	return int(usage.Maxrss >> 10)
}

func within(what string, used, limit int) error {
	if used >= limit {
		return fmt.Errorf("%s is %d MiB, and must be under %d", what, used, limit)
	}
	fmt.Printf("ok: %s is %d MiB\n", what, used)
	return nil
}

func TestHeavyFloodKeepsALateReceiverSmallAndArrivesInOrder(t *testing.T) { launch(t, "flood", 2) }

func flood(ctx context.Context, world *mpi.Comm) error {
	const count = 1_000_000
	message := make([]int64, 128)
	if world.Rank() == 1 {
		// It is late until its memory has stopped growing.
		for before := 0; peakMiB() > before || before < 64; time.Sleep(300 * time.Millisecond) {
			before = peakMiB()
		}
	}
	for i := range int64(count) {
		var err error
		if world.Rank() == 0 {
			message[127] = i
			err = mpi.Send(ctx, world, message, 1, 0)
		} else if _, err = mpi.Recv(ctx, world, message, 0, 0); err == nil && message[127] != i {
			err = fmt.Errorf("message %d came in place of %d", message[127], i)
		}
		if err != nil {
			return err
		}
	}
	return within("the peak", peakMiB(), 160)
}

func TestHeavyMessageOver4GiBArrivesWhole(t *testing.T) { launch(t, "huge", 2) }

func sendHuge(ctx context.Context, world *mpi.Comm) error {
	// One byte in each MiB is set, so that the sender's pages mostly stay the kernel's one page of zeros.
	const size, stride = 1<<32 + 12345, 1<<20 - 1
	buf := make([]byte, size)
	if world.Rank() == 0 {
		for i := size - 1; i >= 0; i -= stride {
			buf[i] = byte(i/stride%255 + 1)
		}
		return mpi.Send(ctx, world, buf, 1, 0)
	}
	status, err := mpi.Recv(ctx, world, buf, 0, 0)
	if err != nil || status.Count != size {
		return fmt.Errorf("got %d bytes: %w", status.Count, err)
	}
	for i := size - 1; i >= 0; i -= stride {
		buf[i] -= byte(i/stride%255 + 1)
	}
	if zeros := bytes.Count(buf, []byte{0}); zeros != size {
		return fmt.Errorf("%d bytes are wrong", size-zeros)
	}
	fmt.Println("ok")
	return nil
}

func TestHeavyAllreduceOf1GiBNeedsLittleScratch(t *testing.T) { launch(t, "allreduce", 3) }

func allreduceHuge(ctx context.Context, world *mpi.Comm) error {
	x := make([]int64, 1<<30/8)
	for i := range x {
		x[i] = int64(i)
	}
	before := peakMiB()
	for range 2 { // before there is a shared segment, and after
		if err := mpi.Allreduce(ctx, world, x, x, mpi.Sum); err != nil {
			return err
		}
		for range 16 {
			if err := world.Barrier(ctx); err != nil {
				return err
			}
		}
	}
	for i, sum := range x {
		if sum != int64(i*world.Size()*world.Size()) {
			return fmt.Errorf("element %d is %d", i, sum)
		}
	}
	return within("the scratch", peakMiB()-before, 64)
}
