package console

import (
	"bytes"
	"sync"
	"time"
)

// A Source is one writer's way to a console.
type Source struct {
	console *Console
	tag     string
	taken   func(n int)
	wake    chan struct{}

	mu      sync.Mutex // guards arrived and closed
	arrived []byte
	closed  bool

	// The rest belongs to run.
	hidden  []byte    // the part of the current line that is yet to be shown
	started time.Time // when the current line began; zero between lines
	redraws bool      // the current line has a carriage return, so it may never end
}

// Open adds a source whose lines start with tag. The source calls taken as it
// works through what it was given, so that the caller can pace the writer.
func (c *Console) Open(tag string, taken func(n int)) *Source {
	s := &Source{console: c, tag: tag, taken: taken, wake: make(chan struct{}, 1)}
	c.running.Go(s.run)
	return s
}

// Add queues text, without blocking.
func (s *Source) Add(text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrived = append(s.arrived, text...)
	s.notify()
}

// Close says that no more text will come. It may be repeated.
func (s *Source) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.notify()
}

func (s *Source) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Source) take() (text []byte, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, s.arrived = s.arrived, nil
	return text, s.closed
}

func (s *Source) run() {
	var due <-chan time.Time
	for {
		select {
		case <-due:
			s.peek()
			due = nil
		case <-s.wake:
			text, closed := s.take()
			s.taken(len(text))
			if s.accept(text) {
				due = nil
			}
			if closed {
				s.finish()
				return
			}
		}
		if due == nil && len(s.hidden) > 0 {
			due = time.After(showAfter)
		}
	}
}

// accept writes the lines that text ends, if any, and holds back the rest.
func (s *Source) accept(text []byte) (endedLine bool) {
	end := bytes.LastIndexByte(text, '\n') + 1
	if end > 0 {
		s.hidden = append(s.hidden, text[:end]...)
		s.show(0)
		s.started, s.redraws = time.Time{}, false
	}
	if rest := text[end:]; len(rest) > 0 {
		if s.started.IsZero() {
			s.started = time.Now()
		}
		s.redraws = s.redraws || bytes.IndexByte(rest, '\r') >= 0
		s.hidden = append(s.hidden, rest...)
	}
	if len(s.hidden) >= maxHidden {
		// A line that grows this fast is no prompt, so it earns more time.
		s.show(protectFor)
		s.started = time.Now()
	}
	return end > 0
}

// show writes what is hidden, whatever it has to wait for.
func (s *Source) show(protection time.Duration) {
	s.console.lockWhenWritable(s)
	defer s.console.unlock()
	s.console.write(s, s.hidden, time.Now().Add(protection))
	s.hidden = s.hidden[:0]
}

// peek shows an unfinished line, unless another is protected or more of this
// one has just arrived.
func (s *Source) peek() {
	s.console.lock()
	defer s.console.unlock()
	if s.console.mustWait(s) > 0 || len(s.wake) > 0 && !s.redraws {
		return
	}
	protected := s.started.Add(protectFor)
	if s.redraws {
		protected = time.Time{}
	}
	s.console.write(s, s.hidden, protected)
	s.hidden = s.hidden[:0]
}

// finish writes the last of the text, and gives up any claim to the line.
func (s *Source) finish() {
	if len(s.hidden) > 0 {
		s.show(0)
		return
	}
	s.console.lock()
	defer s.console.unlock()
	s.console.write(s, nil, time.Time{})
}
