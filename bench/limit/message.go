package main

import "fmt"

// A message has its serial number at each end, and a fixed pattern between them.
type message []byte

// pattern has a prime period, so that a piece that is moved differs.
func pattern(i int) byte { return byte(i % 251) }

func newMessage(bytes int) message {
	m := make(message, bytes)
	for i := range m {
		m[i] = pattern(i)
	}
	return m
}

func (m message) stamp(serial uint64) message {
	m[0], m[len(m)-1] = byte(serial), byte(serial)
	return m
}

// check reads all of the first message, and the ends of the others.
func (m message) check(serial uint64) error {
	last := len(m) - 1
	if m[0] != byte(serial) || m[last] != byte(serial) {
		return fmt.Errorf("wrong data: the ends are %d and %d, not %d", m[0], m[last], byte(serial))
	}
	for i := 1; serial == 1 && i < last; i++ {
		if m[i] != pattern(i) {
			return fmt.Errorf("wrong data: byte %d is %d, not %d", i, m[i], pattern(i))
		}
	}
	return nil
}
