package main

// A messenger moves runs of messages between the pair. A run begins only once the last has been taken.
type messenger interface {
	// send cuts data into count messages, which may all be in flight at once.
	send(data []byte, count int) error
	// receive returns count messages of size bytes, end to end. They are valid until the next send.
	receive(size, count int) ([]byte, error)
}

func tagged(b *bench, l *layer, size, goroutine int) workload {
	return b.messages(l.tagged(int32(goroutine), make([]byte, size*b.window(size))), size, goroutine)
}

func active(b *bench, l *layer, size, goroutine int) workload {
	return b.messages(l.active, size, goroutine)
}

// messages times half a round trip, and a window of messages with one empty reply.
func (b *bench) messages(m messenger, size, goroutine int) workload {
	window, rank := b.window(size), b.pair.Rank()
	out := make([]byte, size*window)
	move := func(from, count, serial int) error {
		serial += goroutine
		if rank == from {
			return m.send(b.stampAll(out[:size*count], size, serial), count)
		}
		in, err := m.receive(size, count)
		if err != nil {
			return err
		}
		return b.checkAll(in, size, serial)
	}
	pingPong := func(serial int) error {
		if err := move(0, 1, serial); err != nil {
			return err
		}
		return move(1, 1, serial)
	}
	stream := func(serial int) error {
		if err := move(0, window, serial); err != nil {
			return err
		}
		if rank == 1 {
			return m.send(nil, 1)
		}
		_, err := m.receive(0, 1)
		return err
	}
	return workload{loop{step: pingPong, operations: 2}, loop{step: stream, operations: window}}
}
