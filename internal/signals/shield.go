package signals

import (
	"os/exec"
	"strings"
)

// StartShielded starts a command that outlives the signals that are meant for a job's ranks, as its children do.
// Only a shell can make a child of Go's ignore a signal, so cmd is changed to begin as one.
func StartShielded(cmd *exec.Cmd) error {
	if _, err := exec.LookPath(cmd.Path); err != nil {
		return err
	}
	script := `trap "" ` + strings.Join(numbers(ending, usual, optional), " ") + `; exec "$0" "$@"`
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, cmd.Path}, cmd.Args[1:]...)
	// An ssh that shares a master's connection catches these even if they are ignored.
	return whileBlocked(named(ending), cmd.Start)
}
