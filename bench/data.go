package main

import (
	"fmt"
	"slices"
)

// pattern is byte i of message number serial. A piece that is moved, or is from another message, differs.
func pattern(serial, i int) byte { return byte(serial + i + i>>8*3 + i>>16*5) }

// stamp makes data message number serial, and returns it.
func (b *bench) stamp(data []byte, serial int) []byte {
	last := len(data) - 1
	data[0], data[last] = pattern(serial, 0), pattern(serial, last)
	if b.thorough {
		for i := range data {
			data[i] = pattern(serial, i)
		}
	}
	return data
}

// stride steps through those of n elements that are checked: all, or the first and the last.
func (b *bench) stride(n int) int {
	if b.thorough {
		return 1
	}
	return max(n-1, 1)
}

// check fails unless data is message number serial.
func (b *bench) check(data []byte, serial int) error {
	for i, stride := 0, b.stride(len(data)); i < len(data); i += stride {
		if data[i] != pattern(serial, i) {
			return fmt.Errorf("wrong data: byte %d is %d, not %d", i, data[i], pattern(serial, i))
		}
	}
	return nil
}

// stampAll makes data a run of messages of size bytes, numbered from serial.
func (b *bench) stampAll(data []byte, size, serial int) []byte {
	for at := 0; at < len(data); at, serial = at+size, serial+1 {
		b.stamp(data[at:at+size], serial)
	}
	return data
}

func (b *bench) checkAll(data []byte, size, serial int) error {
	for at := 0; at < len(data); at, serial = at+size, serial+1 {
		if err := b.check(data[at:at+size], serial); err != nil {
			return err
		}
	}
	return nil
}

func checkNumber[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("wrong data: got %v, not %v", got, want)
	}
	return nil
}

const maxWindow = 64

// window is how many messages of size bytes a goroutine has in flight.
func (o options) window(size int) int { return min(max(o.maxInFlight()/size, 1), maxWindow) }

// maxInFlight is the most bytes that a goroutine has in flight.
func (o options) maxInFlight() int {
	largest := slices.Max(o.sizes)
	return max(largest, min(maxWindow*largest, 16<<20/o.goroutines()))
}
