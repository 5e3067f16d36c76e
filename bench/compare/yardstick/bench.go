package main

import (
	"context"
	"unsafe"

	"github.com/gorun-mpi/gorun/mpi"
)

const depth = 1024

// A bench is what one rank's steps work on. Like the C program, they end the job at an error or at wrong data.
type bench struct {
	ctx           context.Context
	c             *mpi.Comm
	rank, size, n int
	serial        int
	out, in       []byte
	a, b          []float64 // the same memory as out and in
	reqs          [depth]*mpi.Request
	bytes         *mpi.Window[byte]
	counter       *mpi.Window[int64]
	counters      counters
	added         int64
	tally         *tally
	near          neighbourhood
	pattern       []byte
	edge, ghost   mpi.Block
	plannedStep   func(int)
	counts        []int
	mine, sum     [1]float64
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func got(_ mpi.Status, err error) { must(err) }

func check(ok bool) {
	if !ok {
		panic("wrong data")
	}
}

func stamp(b []byte, i int) []byte {
	b[0], b[len(b)-1] = byte(i), byte(i)
	return b
}

func stamped(b []byte, i int) { check(b[0] == byte(i) && b[len(b)-1] == byte(i)) }

func floats(b []byte, n int) []float64 { return unsafe.Slice((*float64)(unsafe.Pointer(&b[0])), n) }

func (x *bench) block(b []byte, k int) []byte { return b[k*x.n : (k+1)*x.n] }

func (x *bench) window() int {
	if x.n > 65536 {
		return 4
	}
	return 64
}
