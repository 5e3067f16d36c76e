package agent

import (
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Limits are what ranks on gorun's own host inherit from it, and others must be told.
// The limit on open files is not among them: the script of package remote sets that.
type Limits struct {
	Umask string         // in octal, or empty if it is unknown
	Soft  map[int]uint64 // by resource; all hosts have the same system and architecture
}

// resources is how many limits Linux has. Other systems have fewer.
const resources = 16

// readUmask asks a child, since the system call would for a moment change the mask of every goroutine.
func readUmask() string {
	mask, _ := exec.Command("/bin/sh", "-c", "umask").Output()
	return strings.TrimSpace(string(mask))
}

func readSoftLimits() map[int]uint64 {
	soft := map[int]uint64{}
	for resource := range resources {
		var limit unix.Rlimit
		if resource != unix.RLIMIT_NOFILE && unix.Getrlimit(resource, &limit) == nil {
			soft[resource] = limit.Cur
		}
	}
	return soft
}

// ulimitFlags name the limits that are worth a warning. The defaults of the others differ from host to host.
var ulimitFlags = [resources]string{
	unix.RLIMIT_CORE: "-c", unix.RLIMIT_DATA: "-d", unix.RLIMIT_FSIZE: "-f", unix.RLIMIT_STACK: "-s", unix.RLIMIT_CPU: "-t", unix.RLIMIT_AS: "-v",
}

// adoptLimits takes gorun's, for the ranks to inherit. It follows the copying of programs, which they might hinder.
func (a *agent) adoptLimits() {
	if a.plan.Remote == nil {
		return
	}
	limits := a.plan.Remote.Limits
	if mask, err := strconv.ParseUint(limits.Umask, 8, 9); err == nil {
		unix.Umask(int(mask))
	}
	for resource, soft := range limits.Soft {
		var limit unix.Rlimit
		// A login node may allow less locked memory than the RDMA of a compute node needs.
		if unix.Getrlimit(resource, &limit) != nil || resource == unix.RLIMIT_MEMLOCK && soft < limit.Cur {
			continue
		}
		limit.Cur = min(soft, limit.Max)
		if err := unix.Setrlimit(resource, &limit); (err != nil || limit.Cur < soft) && ulimitFlags[resource] != "" {
			a.warn("its ranks get less than gorun's ulimit %s, which is above this host's hard limit", ulimitFlags[resource])
		}
	}
}
