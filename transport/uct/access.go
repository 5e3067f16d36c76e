package uct

import "errors"

// A Registrar is an Interface whose device reads and writes a peer's memory, with
// no help from the peer's processor. Its endpoints are [Accessor]s. Unlike the rest
// of an interface, its methods and those of its registrations are safe for
// concurrent use, and need no Progress.
type Registrar interface {
	// Register pins a non-empty buffer until the registration or the interface is closed.
	Register(buffer []byte, use Use) (Registration, error)
	Atomicity() Atomicity
}

// A Use says what a device may do to registered memory.
type Use uint8

const (
	// Source memory is only read: by this side's Put, or by a peer's Get.
	Source Use = iota
	// Sink memory is written by this side's Get, and is closed to peers.
	Sink
	// Exposed memory is open to every access by peers.
	Exposed
)

// Atomicity says which other operations a device's atomic ones exclude.
type Atomicity uint8

const (
	// NoAtomics is a device that has none.
	NoAtomics Atomicity = iota
	// AtomicOnDevice excludes only those of the same device.
	AtomicOnDevice
	// AtomicOnHost excludes the processors' too.
	AtomicOnHost
)

// A Registration is memory that a device can reach.
type Registration interface {
	// Key is what a peer puts in an [Access].
	Key() []byte
	// Modify does a FetchAdd or a CompareAndSwap on Exposed memory through the
	// device, as a peer would, and returns the old word. It ignores Key and Done.
	Modify(access Access) (uint64, error)
	// Close returns once the device has let go of the memory. An access that is under
	// way fails, and harms no other. Close may be repeated.
	Close()
}

// An Accessor is an Endpoint that reaches the peer's registered memory.
type Accessor interface {
	// Access queues an access, and never gives ErrBusy. Accesses take effect in any
	// order. The first on an endpoint, and the first after a refusal, need the peer's Progress.
	Access(access Access) error
}

// An Access is one operation on a peer's memory.
type Access struct {
	Verb   Verb
	Key    []byte
	Offset int
	// Local is the whole of this side's memory in a Put or a Get. Without it the
	// transport copies, up to MaxCopy bytes: a Put takes Data, and a Get fetches Size bytes.
	Local Registration
	Data  []byte
	Size  int
	// Operand is added, or stored if the word is Expected.
	Operand, Expected uint64
	// Done runs once, inside Progress, when the access has taken effect or failed.
	// It does not run once the endpoint has ended. The result is what a Get without Local
	// fetched, or an atomic's old word in the host's byte order, and is valid until Done returns.
	Done func(result []byte, err error)
}

// A Verb says what an access does. The atomic ones work on an aligned word of 8 bytes.
type Verb uint8

// The verbs.
const (
	Put Verb = iota
	Get
	FetchAdd
	CompareAndSwap
)

// Why a registration or an access may fail, for [errors.Is].
var (
	// ErrAccess reports an access that was refused: its key is stale, it is out of
	// bounds or not allowed, or its Local was closed. The endpoint lives on.
	ErrAccess = errors.New("the device refused the access")
	// ErrLockedMemory reports that the process may pin no more memory.
	ErrLockedMemory = errors.New("the limit on locked memory is too low")
)
