package ucp

// A noticeQueue carries calls of [Config.OnPeerEnd] out from under the worker's lock, in order.
type noticeQueue struct {
	pending []notice
	running bool
}

type notice struct {
	endpoint *Endpoint
	cause    error
}

func (w *Worker) notify(ep *Endpoint, cause error) {
	q := &w.notices
	if w.config.OnPeerEnd == nil || w.closed {
		return
	}
	q.pending = append(q.pending, notice{ep, cause})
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
		for _, n := range batch {
			w.config.OnPeerEnd(n.endpoint, n.cause)
		}
	}
}
