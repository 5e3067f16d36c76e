package cmdline

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/remote"
)

// A shell is what other launchers' flags have said of the way to reach hosts.
type shell struct {
	launcher      string   // Hydra's name for it, or empty
	command, args []string // in place of ssh, and after it
}

// forkShell runs its last argument, the command line, on this host.
const forkShell = `for line do :; done; eval "exec $line"`

func inSlurm() bool { return os.Getenv("SLURM_JOB_NODELIST") != "" }

func (l *Line) setLauncher(name string) error {
	switch {
	case name == "slurm" && !inSlurm():
		return errors.New("this is no Slurm allocation; run gorun within salloc or sbatch")
	case !slices.Contains([]string{"ssh", "rsh", "slurm", "fork"}, name):
		return errors.New("want ssh, rsh, slurm or fork; -rsh takes any command that is used as ssh is")
	}
	l.shell.launcher = name
	return nil
}

func parseProgram(path string) ([]string, error) {
	if path == "" || path[0] == '-' {
		return nil, errors.New("want a program such as /usr/bin/ssh")
	}
	return []string{path}, nil
}

// parseAgents reads Open MPI's choice of commands, as in "ssh -q : rsh", and takes the first that this host has.
func parseAgents(value string) (words []string, err error) {
	for command := range strings.SplitSeq(value, ":") {
		if words, err = remote.SplitCommand(command); err != nil {
			return nil, err
		}
		if _, err = exec.LookPath(words[0]); err == nil {
			break
		}
	}
	return words, err
}

// remoteShell returns the command for launcher.Job, or nil to leave the choice to it.
func (s shell) remoteShell() ([]string, error) {
	switch {
	case s.launcher == "fork":
		return []string{"/bin/sh", "-c", forkShell, "sh"}, nil
	case s.launcher == "slurm" && s.command != nil:
		return nil, errors.New("with -launcher slurm, gorun runs the srun that is in PATH; leave out -launcher-exec")
	case s.launcher == "slurm":
		return nil, nil
	case s.command != nil:
		return slices.Concat(s.command, s.args), nil
	case s.launcher != "":
		return slices.Concat([]string{s.launcher}, s.args), nil
	case s.args != nil && !inSlurm(): // options for ssh are no reason to leave srun
		return slices.Concat([]string{"ssh"}, s.args), nil
	}
	return nil, nil
}
