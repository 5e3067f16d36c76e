package progress

// A Notifier makes calls outside the lock, one at a time and in order.
type Notifier struct {
	pending []func()
	running bool
}

// Post adds a call, unless the driver is closed.
func (n *Notifier) Post(d *Driver, call func()) {
	if d.closed {
		return
	}
	if n.pending = append(n.pending, call); !n.running {
		n.running, d.woke = true, true
		go n.run(d)
	}
}

func (n *Notifier) run(d *Driver) {
	for {
		d.Lock()
		batch := n.pending
		n.pending, n.running = nil, len(batch) > 0
		d.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, call := range batch {
			call()
		}
	}
}
