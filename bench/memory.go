package main

// A memory is rank 1's, which rank 0 reads and writes. Beside it is a counter.
type memory struct {
	local          []byte
	put, get       func(data []byte, offset int) error
	flush          func() error
	fetchAdd       func(delta uint64) (uint64, error)
	compareAndSwap func(expected, value uint64) (uint64, error)
}

// oneSided is a step of rank 0's, in which rank 1 has no part.
func (b *bench) oneSided(step func(serial int) error) func(int) error {
	if b.pair.Rank() == 0 {
		return step
	}
	return func(int) error { return nil }
}

// put times one put with its flush, and a window of them with one.
func put(b *bench, l *layer, size, _ int) workload {
	puts := func(count int) loop {
		out := make([]byte, size*count)
		step := func(serial int) error {
			b.stampAll(out, size, serial)
			for at := 0; at < len(out); at += size {
				if err := l.memory.put(out[at:at+size], at); err != nil {
					return err
				}
			}
			return l.memory.flush()
		}
		after := func(serial int) error {
			if b.pair.Rank() == 0 {
				return nil
			}
			return b.checkAll(l.memory.local[:len(out)], size, serial)
		}
		return loop{step: b.oneSided(step), operations: count, after: after}
	}
	return workload{puts(1), puts(b.window(size))}
}

func get(b *bench, l *layer, size, _ int) workload {
	if b.pair.Rank() == 1 {
		for i := range size {
			l.memory.local[i] = pattern(size, i)
		}
	}
	in := make([]byte, size)
	return repeated(b.oneSided(func(int) error {
		if err := l.memory.get(b.stamp(in, size+1), 0); err != nil {
			return err
		}
		return b.check(in, size)
	}))
}

func fetchAdd(b *bench, l *layer, _, _ int) workload {
	return b.count(l, func() (uint64, error) { return l.memory.fetchAdd(1) })
}

func compareAndSwap(b *bench, l *layer, _, _ int) workload {
	return b.count(l, func() (uint64, error) { return l.memory.compareAndSwap(l.counter, l.counter+1) })
}

// count times an operation that adds 1 to the counter, and returns what it held.
func (b *bench) count(l *layer, increment func() (uint64, error)) workload {
	return repeated(b.oneSided(func(int) error {
		old, err := increment()
		if err != nil {
			return err
		}
		l.counter++
		return checkNumber(old, l.counter-1)
	}))
}
