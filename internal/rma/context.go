package rma

import (
	"context"
	"fmt"
	"sync"

	"github.com/gorun-mpi/gorun/internal/engine"
)

var errRemoteClosed = fmt.Errorf("the remote memory is %w", engine.ErrClosed)

// An accessContext is a caller's context that also ends when a RemoteMemory is closed. Joining two
// contexts costs more than a put, so that is left to an access that sleeps. One goroutine uses it.
type accessContext struct {
	context.Context
	open context.Context
	err  error

	done   <-chan struct{} // nil until they are joined
	unjoin func()
}

var accessContexts = sync.Pool{New: func() any { return new(accessContext) }}

func newAccessContext(caller, open context.Context) *accessContext {
	c, _ := accessContexts.Get().(*accessContext)
	c.Context, c.open = caller, open
	return c
}

func (c *accessContext) Err() error {
	if c.err == nil {
		if c.err = c.Context.Err(); c.err == nil && c.open.Err() != nil {
			c.err = errRemoteClosed
		}
	}
	return c.err
}

func (c *accessContext) Done() <-chan struct{} {
	if c.done == nil {
		joined, cancel := context.WithCancel(c.Context)
		stop := context.AfterFunc(c.open, cancel)
		c.done, c.unjoin = joined.Done(), func() {
			stop()
			cancel()
		}
	}
	return c.done
}

func (c *accessContext) release() {
	if c.unjoin != nil {
		c.unjoin()
	}
	*c = accessContext{}
	accessContexts.Put(c)
}
