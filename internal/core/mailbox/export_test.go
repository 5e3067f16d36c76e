package mailbox

// Armed reports whether the timer is running.
func (m *Mailbox) Armed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.armed
}

// BatchSize is the function of that name.
var BatchSize = batchSize
