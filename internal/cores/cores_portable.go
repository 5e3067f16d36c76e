//go:build !linux || portable

package cores

import (
	"errors"
	"math"
	"runtime"
)

// Available returns this process's budget.
func Available() Budget { return Budget{CPUs: firstCPUs(runtime.NumCPU()), Quota: math.Inf(1)} }

// CanBind says that Bound works on this system.
const CanBind = false

// Bound fails: only Linux binds processes to processors.
func Bound([]int, func() error) error {
	return errors.New("this system cannot bind a process to a core; use -bind none")
}
