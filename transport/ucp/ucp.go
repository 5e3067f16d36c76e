package ucp

import "github.com/gorun-mpi/gorun/internal/engine"

// These are the engine's.
type (
	ActiveMessage = engine.ActiveMessage
	Channel       = engine.Channel
	ChannelConfig = engine.ChannelConfig
	Class         = engine.Class
	Config        = engine.Config
	ConnRequest   = engine.ConnRequest
	Direction     = engine.Direction
	Endpoint      = engine.Endpoint
	Envelope      = engine.Envelope
	Handler       = engine.Handler
	Listener      = engine.Listener
	Memory        = engine.Memory
	OpError       = engine.OpError
	RemoteMemory  = engine.RemoteMemory
	Request       = engine.Request
	Status        = engine.Status
	Stream        = engine.Stream
	WaitPolicy    = engine.WaitPolicy
	Word          = engine.Word
	Worker        = engine.Worker
)

// These are the engine's.
const (
	AnySource      = engine.AnySource
	AnyTag         = engine.AnyTag
	AnyType        = engine.AnyType
	MaxActive      = engine.MaxActive
	Metered        = engine.Metered
	Unmetered      = engine.Unmetered
	Sending        = engine.Sending
	Receiving      = engine.Receiving
	Spin           = engine.Spin
	YieldCore      = engine.YieldCore
	SleepEarly     = engine.SleepEarly
	YieldGoroutine = engine.YieldGoroutine
	Int8           = engine.Int8
	Int16          = engine.Int16
	Int32          = engine.Int32
	Int64          = engine.Int64
	Float32        = engine.Float32
	Float64        = engine.Float64
)

// These are the engine's.
var (
	ErrClosed      = engine.ErrClosed
	ErrPeerClosed  = engine.ErrPeerClosed
	ErrReset       = engine.ErrReset
	ErrUnreachable = engine.ErrUnreachable
	ErrRejected    = engine.ErrRejected
	ErrTimedOut    = engine.ErrTimedOut
	ErrRefused     = engine.ErrRefused
	ErrRevoked     = engine.ErrRevoked
	ErrTruncated   = engine.ErrTruncated
	ErrType        = engine.ErrType
	ErrOutOfBounds = engine.ErrOutOfBounds
	ErrStaleKey    = engine.ErrStaleKey
	NewWorker      = engine.NewWorker
	WorkerOf       = engine.WorkerOf
)
