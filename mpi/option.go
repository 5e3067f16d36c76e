package mpi

import (
	"io"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Option changes how [Init] sets a rank up. All ranks should pass the same ones.
type Option struct{ apply func(*settings) }

type settings struct {
	allowed []string

	// These are for this package's tests.
	transports []uct.Transport
	hostOf     func(rank int) int
	warnings   io.Writer
}

// WithTransports allows only these transports, such as "shm" or "tcp", for messages
// to other ranks. It overrides gorun's -transports and GORUN_TRANSPORTS.
func WithTransports(names ...string) Option {
	return Option{func(s *settings) { s.allowed = names }}
}
