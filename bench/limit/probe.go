package main

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/cores"
)

// A probe is one figure.
type probe struct {
	name  string
	bytes int
	legs  int // how many times a step moves the bytes
	// open prepares the steps. Once over is set, a step that waits returns errOver.
	open func(bytes int, over *atomic.Bool) (pair, error)
}

// A pair is what each thread repeats. The leader is timed, and the follower answers it.
type pair struct {
	lead   step
	follow step   // may be nil
	close  func() // may be nil
}

// A step has the same serial number on both threads. The first is 1.
type step func(serial uint64) error

var errOver = errors.New("the other thread has ended")

// measure returns the microseconds of one leg, in the median round.
func (p probe) measure(cpus [2]int, round time.Duration) (micro float64, err error) {
	over := new(line[atomic.Bool])
	steps, err := p.open(p.bytes, &over.word)
	if err != nil {
		return 0, err
	}
	if steps.close != nil {
		defer steps.close()
	}
	var threads errgroup.Group
	start := func(cpu int, work func() error) {
		threads.Go(func() error {
			defer over.word.Store(true)
			if err := cores.Bound([]int{cpu}, work); !errors.Is(err, errOver) {
				return err
			}
			return nil
		})
	}
	start(cpus[0], func() (err error) {
		micro, err = steps.lead.median(round)
		return err
	})
	if steps.follow != nil {
		start(cpus[1], steps.follow.forever)
	}
	err = threads.Wait()
	return micro / float64(p.legs), err
}

func (s step) forever() (err error) {
	for serial := uint64(1); err == nil; serial++ {
		err = s(serial)
	}
	return err
}

// median returns the microseconds of a step. A round that is too short starts the count again, with twice the steps.
func (s step) median(round time.Duration) (float64, error) {
	const rounds = 11
	var times []float64
	for serial, count := uint64(1), 1; len(times) < rounds; {
		began := time.Now()
		for range count {
			if err := s(serial); err != nil {
				return 0, err
			}
			serial++
		}
		if took := time.Since(began); took < round {
			times, count = nil, 2*count
		} else {
			times = append(times, took.Seconds()*1e6/float64(count))
		}
	}
	slices.Sort(times)
	return times[rounds/2], nil
}
