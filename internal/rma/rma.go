// Package rma is remote memory: a worker exposes some, and its peers read and write it.
package rma

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// These are moving here.
type (
	Memory       = engine.Memory
	RemoteMemory = engine.RemoteMemory
	Word         = engine.Word
)

// These too.
const Int8, Int64, Float32, Float64 = engine.Int8, engine.Int64, engine.Float32, engine.Float64

// And these.
var ErrStaleKey, ErrOutOfBounds = engine.ErrStaleKey, engine.ErrOutOfBounds

// A Service is one worker's part in remote memory.
type Service struct{ worker *engine.Worker }

// NewService starts nothing before the first use.
func NewService(worker *engine.Worker) *Service { return &Service{worker} }

// Allocate exposes size zeroed bytes, which peers on this host can map.
func (s *Service) Allocate(size int) (*Memory, error) { return s.worker.AllocateMemory(size) }

// Unpack gives access to the memory whose key the peer sent.
func (s *Service) Unpack(ctx context.Context, ep *engine.Endpoint, key []byte) (*RemoteMemory, error) {
	return ep.UnpackKey(ctx, key)
}
