package engine

// Peek is Test for an onlooker: it makes no progress, and does not count as the program's having seen the result.
func (r *Request) Peek() (status Status, done bool, err error) {
	switch outcome := r.outcome.Load(); {
	case outcome == failed:
		return r.op.status, true, r.op.err
	case outcome > 0:
		return Status{Source: r.source, Tag: r.tag, Count: int(outcome - 1)}, true, nil
	default:
		return Status{}, r.op == nil || r.op == r.op.worker.pools.heldBack.op, nil
	}
}

// OnDone has f called once the request is done, perhaps at once. It must not call the worker.
func (r *Request) OnDone(f func(Status, error)) {
	if _, done, _ := r.Peek(); !done {
		r.op.worker.mu.Lock()
		defer r.op.worker.mu.Unlock()
	}
	if status, done, err := r.Peek(); done {
		f(status, err)
		return
	}
	// The channel makes finish call signalDone, so requests that nobody watches pay for no further test.
	if r.op.watcher = f; r.op.done == nil {
		r.op.done = make(chan struct{})
	}
}

// signalDone tells those who asked to hear of the end of op's request.
func (op *operation) signalDone(r *Request) {
	if watcher := op.watcher; watcher != nil {
		status, _, err := r.Peek()
		watcher(status, err)
	}
	close(op.done)
	op.done, op.watcher = nil, nil
	d := &op.worker.driver
	if _, selected := d.selected[op]; selected {
		delete(d.selected, op)
		d.woke = true
	}
}
