package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const module = "github.com/gorun-mpi/gorun"

//go:embed peer
var peerSource embed.FS

// build makes gorun, its yardstick and the peers' in scratch. It first installs any peer that cache lacks.
func build(ctx context.Context, scratch, cache string) error {
	goBuild := exec.CommandContext(ctx, "go", "build", "-o", scratch, module+"/cmd/gorun", module+"/bench/compare/yardstick")
	if err := runTool(goBuild); err != nil {
		return fmt.Errorf("%w; run compare inside the project's folder", err)
	}
	if err := os.CopyFS(scratch, peerSource); err != nil {
		return err
	}
	for _, name := range []string{"openmpi", "mpich"} {
		prefix := filepath.Join(cache, name)
		if _, err := os.Stat(filepath.Join(prefix, "include", "mpi.h")); err != nil {
			fmt.Fprintf(os.Stderr, "compare: installing %s from conda-forge in %s\n", name, prefix)
			if err := runTool(exec.CommandContext(ctx, "micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", name, "ucx")); err != nil {
				return err
			}
		}
		cc := exec.CommandContext(ctx, "cc", "-O2", "-I"+prefix+"/include", filepath.Join(scratch, "peer", "yardstick.c"),
			"-L"+prefix+"/lib", "-lmpi", "-Wl,-rpath,"+prefix+"/lib", "-o", filepath.Join(scratch, name))
		if err := runTool(cc); err != nil {
			return err
		}
	}
	return nil
}

// buildOnCLibrary installs the C library in scratch, and builds the peers' yardstick with it. It follows build.
func buildOnCLibrary(ctx context.Context, scratch string) error {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return err
	}
	prefix := filepath.Join(scratch, "c")
	if err := runTool(exec.CommandContext(ctx, "make", "-s", "-C", strings.TrimSpace(string(root)), "install-c", "PREFIX="+prefix)); err != nil {
		return err
	}
	return runTool(exec.CommandContext(ctx, filepath.Join(prefix, "bin", "mpicc"), "-O2",
		filepath.Join(scratch, "peer", "yardstick.c"), "-o", filepath.Join(prefix, "yardstick")))
}

func runTool(cmd *exec.Cmd) error {
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is needed, and is not on the PATH", cmd.Args[0])
	}
	if err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, output)
	}
	return nil
}

// An implementation is the command that runs the yardstick under one MPI.
type implementation struct {
	name    string
	command []string
}

// implementations returns gorun first, and then its peers.
func implementations(s suite, scratch, cache string) []implementation {
	ranks := strconv.Itoa(s.ranks)
	ours, theirs := []string{filepath.Join(scratch, "gorun"), "-np", ranks}, "sm"
	if s.transport == "tcp" {
		ours, theirs = append(ours, "-transports", "tcp"), "tcp"
	}
	yardstick := filepath.Join(scratch, "yardstick")
	if s.c {
		yardstick = filepath.Join(scratch, "c", "yardstick")
	}
	openMPI := func(flags string) []string {
		mpirun := []string{filepath.Join(cache, "openmpi/bin/mpirun"), "--allow-run-as-root", "--oversubscribe", "-np", ranks}
		return slices.Concat(mpirun, strings.Fields(flags), []string{filepath.Join(scratch, "openmpi")})
	}
	ob1 := "--mca pml ob1 --mca btl self," + theirs + " --mca btl_tcp_if_include lo"
	ucx := "--mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_NET_DEVICES=lo -x UCX_TLS=self,"
	all := []implementation{
		{"gorun", append(ours, yardstick)}, {"openmpi", openMPI(ob1)}, {"ucx", openMPI(ucx + theirs)},
	}
	// Their default for long messages is one copy by the kernel, which in a virtual machine is often slower than two of their own.
	if s.transport == "shm" && s.baseline == "" {
		all = append(all, implementation{"openmpi-copy", openMPI(ob1 + " --mca smsc ^cma")}, implementation{"ucx-copy", openMPI(ucx + "posix")})
	}
	// With more ranks than cores, MPICH takes about a thousand times as long as the others.
	if s.transport == "shm" && s.ranks <= runtime.NumCPU() {
		mpiexec := filepath.Join(cache, "mpich/bin/mpiexec")
		all = append(all, implementation{"mpich", []string{mpiexec, "-n", ranks, "-bind-to", "core", filepath.Join(scratch, "mpich")}})
	}
	return all
}
