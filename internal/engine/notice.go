package engine

// A noticeQueue carries calls of [Config.OnPeerEnd], and of a supervisor, out from under the worker's lock, in order.
type noticeQueue struct {
	pending []func()
	running bool
}

func (w *Worker) notify(ep *Endpoint, cause error) {
	if w.config.OnPeerEnd != nil {
		w.postNotice(func() { w.config.OnPeerEnd(ep, cause) })
	}
}

func (w *Worker) postNotice(notice func()) {
	q := &w.notices
	if w.closed {
		return
	}
	q.pending = append(q.pending, notice)
	if !q.running {
		q.running, w.driver.woke = true, true
		go w.deliverNotices()
	}
}

func (w *Worker) deliverNotices() {
	q := &w.notices
	for {
		w.mu.Lock()
		batch := q.pending
		q.pending, q.running = nil, len(batch) > 0
		w.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, notice := range batch {
			notice()
		}
	}
}
