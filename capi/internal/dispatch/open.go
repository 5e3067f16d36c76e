package dispatch

import (
	"os"
	"runtime"
	"strings"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/caller"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/callsite"
	"github.com/gorun-mpi/gorun/internal/cpu"
)

// Open is each thread's first call. Only the process's first describes the front.
func Open(c *abi.Call) error {
	// Go clones no thread from a locked one, so its own do not take after this one's affinity and floating-point traps.
	runtime.LockOSThread()
	growStack(false)
	description := c.Address(0)
	if description == 0 {
		return nil
	}
	if !abi.Open(description) {
		object.Fatal("libgorun.so is of another build than the library that has loaded it; run make install-c again")
	}
	callsite.Foreign = caller.C{}
	cpu.KeepAffinity()
	adoptEnvironment(abi.Environment())
	return nil
}

// adoptEnvironment takes what the program has set or removed since it started, which Go does not see by itself.
func adoptEnvironment(entries []string) {
	current := map[string]bool{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if own, has := os.LookupEnv(name); !current[name] && (!has || own != value) {
			_ = os.Setenv(name, value) // only a nameless entry fails
		}
		current[name] = true
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); !current[name] {
			_ = os.Unsetenv(name)
		}
	}
}
