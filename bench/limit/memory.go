package main

import (
	"fmt"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A line keeps a word alone in its cache line, and in the next one, which a processor may fetch with it.
type line[T any] struct {
	_    [2 * cpu.LineSize]byte
	word T
	_    [2 * cpu.LineSize]byte
}

// twoLines gives each line one writer, as a pair of queues does.
func twoLines(_ int, over *atomic.Bool) (pair, error) {
	var there, back line[atomic.Uint64]
	return exchange(&there.word, &back.word, over), nil
}

// oneLine answers in the line that has just come.
func oneLine(_ int, over *atomic.Bool) (pair, error) {
	var both line[atomic.Uint64]
	return exchange(&both.word, &both.word, over), nil
}

// exchange has the leader write even numbers there, and the follower answer each with the next number.
func exchange(there, back *atomic.Uint64, over *atomic.Bool) pair {
	return pair{
		lead: func(serial uint64) error {
			cpu.Publish(there, 2*serial)
			return await(back, 2*serial+1, over)
		},
		follow: func(serial uint64) error {
			err := await(there, 2*serial, over)
			if err == nil {
				cpu.Publish(back, 2*serial+1)
			}
			return err
		},
	}
}

func await(word *atomic.Uint64, want uint64, over *atomic.Bool) error {
	for {
		switch got := word.Load(); {
		case got == want:
			return nil
		case got > want:
			return fmt.Errorf("wrong data: got %d, not %d", got, want)
		case over.Load():
			return errOver
		}
		cpu.Pause()
	}
}

func copying(bytes int, _ *atomic.Bool) (pair, error) {
	from, to := newMessage(bytes), make(message, bytes)
	return pair{lead: func(serial uint64) error {
		copy(to, from.stamp(serial))
		return to.check(serial)
	}}, nil
}
