package object

import (
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

// An Info is a list of keys with values. A nil one, as MPI_INFO_NULL gives, can be read, and has none.
type Info struct {
	// Handle is zero until Publish.
	Handle abi.Handle

	mu    sync.Mutex // guards hints
	hints []Hint
}

// A Hint is a key with its value.
type Hint struct{ Key, Value string }

// Infos holds those that the program has handles for.
var Infos = newTable[Info](&abi.InfoKind, abi.ErrInfo)

// NewInfo returns an Info with a copy of these hints, whose keys differ.
func NewInfo(hints ...Hint) *Info { return &Info{hints: slices.Clone(hints)} }

// Publish gives a new Info its handle.
func (i *Info) Publish() *Info {
	i.Handle = Infos.Add(i)
	return i
}

// Hints returns a copy of the hints, in the order in which they were first set.
func (i *Info) Hints() []Hint {
	if i == nil {
		return nil
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.hints)
}

func (i *Info) indexLocked(key string) int {
	return slices.IndexFunc(i.hints, func(h Hint) bool { return h.Key == key })
}

// Get returns a key's value.
func (i *Info) Get(key string) (value string, found bool) {
	if i == nil {
		return "", false
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if at := i.indexLocked(key); at >= 0 {
		return i.hints[at].Value, true
	}
	return "", false
}

// Set gives a key its value.
func (i *Info) Set(key, value string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if at := i.indexLocked(key); at >= 0 {
		i.hints[at].Value = value
	} else {
		i.hints = append(i.hints, Hint{key, value})
	}
}

// Delete removes a key, and reports whether it was there.
func (i *Info) Delete(key string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := i.indexLocked(key)
	if at >= 0 {
		i.hints = slices.Delete(i.hints, at, at+1)
	}
	return at >= 0
}
