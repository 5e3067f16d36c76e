// Package console merges the output of many writers into one file, by lines.
//
// Whole lines go out at once. An unfinished line may be a prompt or a progress
// bar, so it is shown after a moment. Other writers then wait for its end, but
// not for ever: once it is too old, they break in on a fresh line.
package console

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	// showAfter is how long an unfinished line stays hidden.
	showAfter = 50 * time.Millisecond
	// protectFor is the age until which nobody breaks into a line.
	protectFor = 2 * time.Second
	// maxHidden is the most of an unfinished line that is held back.
	maxHidden = 1 << 20
)

// A Console is a file that several sources share.
type Console struct {
	file    io.Writer
	failed  func(error)
	running sync.WaitGroup

	// turn is held while writing, and guards what follows. Unlike a mutex, it
	// serves sources in the order in which they came.
	turn      chan struct{}
	broken    bool
	unended   *Source       // whose unfinished line the file ends with
	protected time.Time     // until when others wait for that line
	moved     chan struct{} // closed at the next write, if anyone waits
}

// New returns a console on file. If a write fails, it calls failed, once, and
// discards all further output.
func New(file io.Writer, failed func(error)) *Console {
	return &Console{file: file, failed: failed, turn: make(chan struct{}, 1)}
}

// Wait waits until every source has been closed and written out.
func (c *Console) Wait() { c.running.Wait() }

// Println writes text on a line of its own.
func (c *Console) Println(text string) {
	c.lock()
	defer c.unlock()
	c.write(new(Source), []byte(text+"\n"), time.Time{})
}

func (c *Console) lock()   { c.turn <- struct{}{} }
func (c *Console) unlock() { <-c.turn }

// mustWait returns how much longer another source's line keeps s from writing.
func (c *Console) mustWait(s *Source) time.Duration {
	if c.unended == nil || c.unended == s {
		return 0
	}
	return max(0, time.Until(c.protected))
}

// lockWhenWritable locks the console at a moment when s may write.
func (c *Console) lockWhenWritable(s *Source) {
	c.lock()
	for wait := c.mustWait(s); wait > 0; wait = c.mustWait(s) {
		if c.moved == nil {
			c.moved = make(chan struct{})
		}
		moved := c.moved
		c.unlock()
		select {
		case <-moved:
		case <-time.After(wait):
		}
		c.lock()
	}
}

// write sends text to the file, and protects the line that it leaves unfinished,
// if any, until the given time. Time spent on a slow file does not count.
func (c *Console) write(s *Source, text []byte, protected time.Time) {
	began := time.Now()
	if len(text) > 0 {
		if c.unended != nil && c.unended != s {
			c.put([]byte{'\n'})
		}
		c.put(tagLines(text, s.tag, c.unended == s))
		c.unended = s
		if text[len(text)-1] == '\n' {
			c.unended = nil
		}
	}
	if c.unended == s {
		c.protected = protected.Add(time.Since(began))
	}
	if c.moved != nil {
		close(c.moved)
		c.moved = nil
	}
}

func (c *Console) put(text []byte) {
	if c.broken {
		return
	}
	if _, err := c.file.Write(text); err != nil {
		c.broken = true
		c.failed(err)
	}
}

// tagLines starts each line of text with tag, except a first one that is continued.
func tagLines(text []byte, tag string, continued bool) []byte {
	if tag == "" {
		return text
	}
	tagged := make([]byte, 0, len(text)+len(tag))
	for line := range bytes.Lines(text) {
		if !continued {
			tagged = append(tagged, tag...)
		}
		tagged, continued = append(tagged, line...), false
	}
	return tagged
}
