package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	ossignal "os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/mpi"
)

// programVariable makes the test binary run one of programs, in place of the tests.
const programVariable = "MPI_TEST_PROGRAM"

func program(f func(ctx context.Context, world *mpi.Comm) error) func() {
	return func() { mpi.Main(f) }
}

var programs = map[string]func(){
	"fail": program(func(context.Context, *mpi.Comm) error { return errors.New("out of cheese") }),
	"abort": program(func(_ context.Context, world *mpi.Comm) error {
		world.Abort(7)
		return nil
	}),
	"finalize":   program(func(ctx context.Context, world *mpi.Comm) error { return world.Finalize(ctx) }),
	"unreceived": program(func(ctx context.Context, world *mpi.Comm) error { return mpi.Send(ctx, world, []int{1}, 0, 3) }),
	"checkpoint": program(func(ctx context.Context, world *mpi.Comm) error {
		caught := make(chan os.Signal, 1)
		ossignal.Notify(caught, syscall.SIGTERM)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		fmt.Println("caught", <-caught)
		return world.Barrier(ctx)
	}),
}

// runProgram returns all that a program wrote, and its status. The launcher's words, if any, come before the program.
func runProgram(t *testing.T, name string, launcher ...string) (output string, status int) {
	t.Helper()
	testbed.SkipIfShort(t)
	self, err := os.Executable()
	require.NoError(t, err)
	words := append(launcher, self) //nolint:gocritic // the caller has no more use for it
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append(os.Environ(), programVariable+"="+name, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir())
	said, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return strings.TrimSpace(string(said)), cmd.ProcessState.ExitCode()
}

func TestMainEndsAsItsProgramDoes(t *testing.T) {
	for name, want := range map[string]struct {
		output string
		status int
	}{
		"fail":       {"rank 0 failed: out of cheese", 1},
		"abort":      {"rank 0 aborted with status 7", 7},
		"finalize":   {"", 0},
		"unreceived": {"mpi: rank 0: Finalize: warning: 1 message was never received: 1 int from 0, tag 3", 0},
		"checkpoint": {"caught terminated", 0},
	} {
		output, status := runProgram(t, name)
		assert.Equal(t, want.output, output, name)
		assert.Equal(t, want.status, status, name)
	}
}

func TestMain(m *testing.M) {
	if name := os.Getenv(programVariable); name != "" {
		programs[name]()
		return
	}
	leak.Main(m)
}
