package main

import (
	"errors"
	"math"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/gorun-mpi/gorun/mpi"
)

// A line is a word of a file that two ranks pass to and fro, with no MPI, to learn how far apart their cores are.
// Rank 0 adds one to it when it is even, and rank 1 when it is odd. The zero line measures nothing.
type line struct {
	word *atomic.Uint64
	turn uint64
}

func mapLine(name string, c *mpi.Comm) (line, error) {
	if c.Size() != 2 {
		return line{}, errors.New("the probe takes 2 ranks; give - in place of its file")
	}
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return line{}, err
	}
	defer file.Close()
	page, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return line{}, err
	}
	return line{(*atomic.Uint64)(unsafe.Pointer(&page[0])), uint64(c.Rank())}, nil
}

// crossing returns the nanoseconds that the line takes one way. The best batch leaves out a late start or an interrupt.
func (l line) crossing() float64 {
	const batches, trips = 4, 32
	if l.word == nil {
		return 0
	}
	least := time.Duration(math.MaxInt64)
	for range batches {
		start := time.Now()
		for range trips {
			for l.word.Load()&1 != l.turn {
				continue
			}
			l.word.Add(1)
		}
		least = min(least, time.Since(start))
	}
	return float64(least) / (2 * trips)
}
