package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// regroup makes two Alltoalls, each in the recovery loop, and prints who took part. Each waits
// for a file of its name in the folder that is the argument. The rank in $EXHAUST has only
// $SPARE descriptors free until there is a file "relief", and that in $RESET breaks a connection in between.
// With $DEAF, no rank takes another connection by then.
func regroup(ctx context.Context, world *mpi.Comm) error {
	me := strconv.Itoa(world.Rank())
	if os.Getenv("EXHAUST") == me {
		go releaseAt("relief", exhaustDescriptors())
	}
	fmt.Println(world.Rank(), os.Getpid())
	length, _ := strconv.Atoi(os.Getenv("LENGTH"))
	comm := world
	for _, step := range []string{"first", "second"} {
		awaitFile(step)
		if step == "second" && os.Getenv("DEAF") != "" {
			stopListening(world)
		}
		if step == "second" && os.Getenv("RESET") == me {
			breakConnection()
			os.WriteFile(filepath.Join(os.Args[2], "broken"), nil, 0o600)
		}
		if step == "second" && os.Getenv("RESET") != "" {
			awaitFile("broken") // or this step's messages could cross before the break
		}
		for {
			size := comm.Size() * max(length, 1)
			err := mpi.Alltoall(ctx, comm, make([]byte, size), make([]byte, size))
			if err != nil {
				comm.Revoke()
			}
			worked, err := comm.Agree(ctx, err == nil)
			if err == nil && !worked {
				comm, err = comm.Shrink(ctx)
			}
			if err != nil {
				return err
			}
			if worked {
				break
			}
		}
		var group []int
		for rank := range comm.Size() {
			group = append(group, comm.WorldRank(rank))
		}
		fmt.Println(step, group)
	}
	return nil
}

func awaitFile(name string) {
	for syscall.Access(filepath.Join(os.Args[2], name), 0) != nil {
		time.Sleep(5 * time.Millisecond)
	}
}

const mostDescriptors = 128

func exhaustDescriptors() (held []int) {
	syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: mostDescriptors, Max: mostDescriptors})
	for fd, err := syscall.Dup(1); err == nil; fd, err = syscall.Dup(1) {
		held = append(held, fd)
	}
	spare, _ := strconv.Atoi(os.Getenv("SPARE"))
	for _, fd := range held[:spare] {
		syscall.Close(fd)
	}
	return held[spare:]
}

func releaseAt(name string, held []int) {
	awaitFile(name)
	for _, fd := range held {
		syscall.Close(fd)
	}
}

// breakConnection shuts down this process's latest TCP connection. The first may be that to rank 0's seed.
func breakConnection() {
	eachTCPSocket(func(fd int, connected bool) bool { return !connected || syscall.Shutdown(fd, syscall.SHUT_RDWR) != nil })
}

// stopListening returns once every rank refuses connections.
func stopListening(world *mpi.Comm) {
	eachTCPSocket(func(fd int, connected bool) bool {
		local, _ := syscall.Getsockname(fd)
		at, ok := local.(*syscall.SockaddrInet4)
		if isSeed := ok && strings.HasSuffix(os.Getenv("GORUN_SEED"), fmt.Sprint(":", at.Port)); !connected && !isSeed {
			syscall.Shutdown(fd, syscall.SHUT_RDWR)
		}
		return true
	})
	os.WriteFile(filepath.Join(os.Args[2], fmt.Sprint("deaf", world.Rank())), nil, 0o600)
	for rank := range world.Size() {
		awaitFile(fmt.Sprint("deaf", rank))
	}
}
