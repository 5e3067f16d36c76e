//go:build !portable

package cores

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Available returns this process's budget.
func Available() Budget {
	budget := Budget{Quota: quota(os.DirFS("/"))}
	var mask unix.CPUSet
	if unix.SchedGetaffinity(0, &mask) != nil { // the machine has more processors than a CPUSet holds
		budget.CPUs = firstCPUs(runtime.NumCPU())
		return budget
	}
	for cpu, count := 0, mask.Count(); len(budget.CPUs) < count; cpu++ {
		if mask.IsSet(cpu) {
			budget.CPUs = append(budget.CPUs, cpu)
		}
	}
	return budget
}

// CanBind says that Bound works on this system.
const CanBind = true

// Bound calls start on a thread that is bound to cpus. A process that it
// starts is bound from its first instruction, with all its future threads.
func Bound(cpus []int, start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, mask unix.CPUSet
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	err := unix.SchedGetaffinity(0, &before)
	if err == nil {
		err = unix.SchedSetaffinity(0, &mask)
	}
	if err != nil {
		return fmt.Errorf("cannot bind to processors %v: %w; use -bind none", cpus, err)
	}
	defer unix.SchedSetaffinity(0, &before) //nolint:errcheck // at worst, a thread of ours stays bound
	return start()
}
