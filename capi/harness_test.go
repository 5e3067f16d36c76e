//go:build ctest

package capi

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// prefix is where the tests install the library, and mpich is where conda-forge's MPICH is, with Python and CMake.
var prefix, mpich string

func TestMain(m *testing.M) {
	if err := install(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func install() (err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	mpich = cmp.Or(os.Getenv("MPICH"), filepath.Join(cache, "mpi-peers", "mpich-python"))
	if _, err := os.Stat(filepath.Join(mpich, "include", "mpi_abi.h")); err != nil {
		return fmt.Errorf("MPICH 5 is needed; make test-c installs it: %w", err)
	}
	if prefix, err = filepath.Abs("../bin/c/prefix"); err != nil {
		return err
	}
	if output, err := exec.Command("make", "-s", "-C", "..", "install-c", "PREFIX="+prefix, "CFLAGS=-O2 -Werror").CombinedOutput(); err != nil {
		return fmt.Errorf("make install-c: %w\n%s", err, output)
	}
	return nil
}

// installed returns the path of a file of ours.
func installed(name string) string { return filepath.Join(prefix, name) }

// run runs a command in a folder of its own, and returns all that it printed, and its exit status.
func run(t *testing.T, command ...string) (output string, status int) {
	t.Helper()
	return runUntil(t, func(string) bool { return false }, command...)
}

// A watcher collects output, and calls stop once that is enough.
type watcher struct {
	text   strings.Builder
	enough func(string) bool
	stop   func()
}

func (w *watcher) Write(p []byte) (int, error) {
	if w.text.Write(p); w.enough(w.text.String()) {
		w.stop()
	}
	return len(p), nil
}

// runUntil is run, but it ends the command once that has printed enough.
func runUntil(t *testing.T, enough func(output string) bool, command ...string) (output string, status int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	printed := &watcher{enough: enough, stop: cancel}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = printed, printed
	cmd.Dir, cmd.WaitDelay = t.TempDir(), 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that a launcher ends its ranks
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%s: %v", strings.Join(command, " "), err)
	require.NotErrorIs(t, ctx.Err(), context.DeadlineExceeded, "%s\n%s", strings.Join(command, " "), printed.text.String())
	return printed.text.String(), cmd.ProcessState.ExitCode()
}

// succeed is run for a command that must.
func succeed(t *testing.T, command ...string) string {
	t.Helper()
	output, status := run(t, command...)
	require.Zero(t, status, "%s\n%s", strings.Join(command, " "), output)
	return output
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return path
}

// compile builds a program for the standard ABI with our mpicc, or else with MPICH's header and library, as conda would.
// It keeps the program under bin, where it can be run again by hand.
func compile(t *testing.T, source string, forMPICH bool, flags ...string) string {
	t.Helper()
	program := absolute(t, filepath.Join("../bin/c/programs", strings.TrimPrefix(strings.TrimSuffix(source, filepath.Ext(source)), "testdata")))
	require.NoError(t, os.MkdirAll(filepath.Dir(program), 0o777))
	compiler, libraries := []string{installed("bin/mpicc")}, []string{"-lm"}
	if forMPICH {
		program += ".mpich"
		// The compiler takes MPICH's sentinels for arrays that are too short.
		compiler = []string{"cc", "-I" + mpich + "/include", "-Wno-stringop-overflow", "-Wno-stringop-overread"}
		libraries = []string{"-lm", "-L" + mpich + "/lib", "-lmpi", "-Wl,--disable-new-dtags,-rpath," + mpich + "/lib", "-Wl,--allow-shlib-undefined"}
	}
	common := []string{"-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-I" + absolute(t, "testdata"), "-o", program, absolute(t, source)}
	succeed(t, slices.Concat(compiler, common, flags, libraries)...)
	return program
}

// isolated returns the words that run a command with no network but loopback, since MPICH listens on all that it finds.
func isolated() []string {
	words := []string{"unshare", "--net"}
	if os.Geteuid() != 0 {
		words = append(words, "--map-root-user")
	}
	return append(words, "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`, "sh")
}
