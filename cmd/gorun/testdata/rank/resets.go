package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// resetAtRandom has any scene break its own TCP connections until its process ends, if $RESETS is set. That is
// the longest pause before the first break, such as 20ms. The pauses grow, so that a slow machine gets through too.
// It needs no root. It suits only a job under gorun: the stream to a root coordinator is TCP too, and its end means a death.
//
// A shutdown makes the kernel reset a connection that has data under way. A connect to AF_UNSPEC would
// also discard what the socket has acknowledged, which no fault of a network does.
func resetAtRandom() {
	first, err := time.ParseDuration(os.Getenv("RESETS"))
	if err != nil {
		return
	}
	go func() {
		for longest := first; ; longest += first / 4 {
			time.Sleep(rand.N(longest))
			eachTCPSocket(func(fd int, connected bool) bool {
				// Package net sets this once its dial is over. A shutdown before that leaves no error to end the dial.
				dialed, _ := syscall.GetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY)
				if connected && dialed != 0 && rand.N(2) == 0 {
					syscall.Shutdown(fd, syscall.SHUT_RDWR)
				}
				return true
			})
		}
	}()
}

// eachTCPSocket visits this process's sockets, the latest first, while visit returns true.
func eachTCPSocket(visit func(fd int, connected bool) bool) { eachSocket(syscall.SOCK_STREAM, visit) }

// eachSocket does so for the IP sockets of any one type.
func eachSocket(wanted int, visit func(fd int, connected bool) bool) {
	for more, number := true, mostDescriptors; more && number >= 0; number-- {
		fd, err := syscall.Dup(number) // the number may come to mean another socket
		if err != nil {
			continue
		}
		kind, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE)
		switch local, _ := syscall.Getsockname(fd); local.(type) {
		case *syscall.SockaddrInet4, *syscall.SockaddrInet6:
			peer, err := syscall.Getpeername(fd)
			more = kind != wanted || leadsToGorun(peer) || visit(fd, err == nil)
		}
		syscall.Close(fd)
	}
}

// leadsToGorun spares the control connection. It stays within the host, though the portable build makes it by TCP.
func leadsToGorun(peer syscall.Sockaddr) bool {
	at, ok := peer.(*syscall.SockaddrInet4)
	address, _, _ := strings.Cut(os.Getenv("GORUN_CONTROL"), "#")
	return ok && address == netip.AddrPortFrom(netip.AddrFrom4(at.Addr), uint16(at.Port)).String()
}

// circulate passes so many messages of up to 8 MiB round the ring, and checks every byte. Now and then a rank stays away.
func circulate(ctx context.Context, world *mpi.Comm) error {
	rounds, _ := strconv.Atoi(os.Args[2])
	me, size := world.Rank(), world.Size()
	left, right := (me+size-1)%size, (me+1)%size
	noise, got := make([]byte, 9<<20), make([]byte, 8<<20)
	rand.NewChaCha8([32]byte{}).Read(noise)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		length := random.IntN(1 << random.IntN(24))
		from := func(rank int) []byte { return noise[round+rank:][:length] }
		sending := mpi.Isend(world, from(me), right, 0)
		if random.IntN(20*size) == me {
			time.Sleep(10 * time.Millisecond)
		}
		if _, err := mpi.Recv(ctx, world, got, left, 0); err != nil {
			return err
		}
		if _, err := sending.Wait(ctx); err != nil {
			return err
		}
		if !bytes.Equal(from(left), got[:length]) {
			return fmt.Errorf("message %d differs", round)
		}
	}
	return nil
}
