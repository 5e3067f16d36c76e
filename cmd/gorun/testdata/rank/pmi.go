package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/pmi"
	"github.com/gorun-mpi/gorun/mpi"
)

// likeMPICH uses PMI as an MPICH program does. It prints what the next rank has put,
// unless it is the last rank and the arguments name a way to fail.
func likeMPICH() {
	number := func(name string) int { n, _ := strconv.Atoi(os.Getenv(name)); return n }
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	rank, size := number(pmi.EnvRank), number(pmi.EnvSize)
	client := pmi.NewClient(os.NewFile(uintptr(number(pmi.EnvFile)), "PMI"))
	must(client.Init())
	must(client.Put(fmt.Sprint("from", rank), fmt.Append(nil, rank)))
	must(client.Barrier())
	if len(os.Args) > 2 && rank == size-1 {
		status, _ := strconv.Atoi(os.Args[3])
		if os.Args[2] == "abort" {
			client.Abort(status)
		}
		os.Exit(status)
	}
	if len(os.Args) > 2 {
		time.Sleep(time.Hour) // as if in a Recv, of which gorun knows nothing
	}
	value, err := client.Get(fmt.Sprint("from", (rank+1)%size))
	must(err)
	fmt.Printf("%d got %s\n", rank, value)
	must(client.Barrier())
	must(client.Finalize())
}

// parent runs a child with the arguments that follow, and without the GORUN_ variables.
func parent(ctx context.Context, world *mpi.Comm) error {
	child := exec.CommandContext(ctx, os.Args[0], os.Args[2:]...)
	child.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GORUN_") })
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	return errors.Join(child.Run(), world.Barrier(ctx))
}
