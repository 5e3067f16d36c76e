// Package caller tells reports which C call a thread is in, and from which file and line.
package caller

import (
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

// C is the callsite.Language of the library's programs.
type C struct{}

// Current returns the number of the function, and where it will return to.
func (C) Current() (call, place uintptr, ok bool) {
	if c := abi.CurrentCall(); c != nil {
		return uintptr(c.Number), uintptr(c.Caller), true
	}
	return 0, 0, false
}

// Describe names a call, and finds its place.
func (C) Describe(call, place uintptr) (name, file string, line int) {
	file, line = Find(abi.Address(place))
	return abi.Functions[call].Name, file, line
}

type place struct {
	file string
	line int
}

var known = struct {
	sync.Mutex
	places  map[abi.Address]place
	modules map[string]*module // by path; nil for one that has no debug information
}{places: map[abi.Address]place{}, modules: map[string]*module{}}

// Find returns the place of the call that returns to an address. The file is empty where there is no debug information.
func Find(returnTo abi.Address) (file string, line int) {
	known.Lock()
	defer known.Unlock()
	p, found := known.places[returnTo]
	if !found {
		p = findLocked(uint64(returnTo) - 1) // the next instruction may be of another line
		known.places[returnTo] = p
	}
	return p.file, p.line
}

func findLocked(pc uint64) place {
	path, offset := mappingOf(pc)
	m, opened := known.modules[path]
	if !opened {
		m = openModule(path)
		known.modules[path] = m
	}
	if m == nil {
		return place{}
	}
	return m.find(offset)
}
