package remote

import (
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/hosts"
)

//go:embed start.sh
var source string

// script is the same for every job: nothing of the user's is ever in a remote command.
func script() string {
	var lines []string
	for line := range strings.Lines(source) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// A Shell makes the command that runs the start script on a host.
type Shell func(hosts.Host) *exec.Cmd

// sshOptions follow the user's, since ssh keeps the first value that it is given.
var sshOptions = []string{
	"-T", "-x",
	"-o", "BatchMode=yes", // many hosts cannot share one prompt
	"-o", "ConnectTimeout=10",
	"-o", "ServerAliveCountMax=6",
}

// keepAlive has ssh give up in its seventh silent interval, after about two timeouts. It is
// only a backstop: with less, it would race with gorun's own timeout on a busy machine.
func keepAlive(timeout time.Duration) []string {
	seconds := (timeout/10*3 + time.Second - 1) / time.Second
	return []string{"-o", "ServerAliveInterval=" + strconv.Itoa(int(min(seconds, 1<<20)))}
}

// Login uses a command that takes a host and then a command line, as ssh does.
// A host may be silent for timeout, or for ever if that is zero.
func Login(command []string, timeout time.Duration) Shell {
	return func(h hosts.Host) *exec.Cmd {
		args := slices.Clone(command[1:])
		if h.Port != 0 {
			args = append(args, "-p", strconv.Itoa(h.Port))
		}
		if filepath.Base(command[0]) == "ssh" {
			args = slices.Concat(args, sshOptions, keepAlive(timeout), []string{"--"})
		}
		return exec.Command(command[0], append(args, h.Login(), "/bin/sh -c '"+script()+"'")...)
	}
}

// srunInputs would shape the agent's step as the job's own tasks, or alter its output.
var srunInputs = []string{
	"SLURM_NTASKS_PER_", "SLURM_CPUS_PER_TASK=", "SRUN_CPUS_PER_TASK=", "SLURM_TRES_PER_TASK=", "SLURM_DISTRIBUTION=",
	"SLURM_CPU_BIND", "SLURM_EXACT=", "SLURM_HOSTFILE=", "SLURM_LABELIO=", "SLURM_STD", "SRUN_INPUT=", "SRUN_OUTPUT=", "SRUN_ERROR=",
}

// Srun starts a step of one task, with all that the Slurm job has on the host.
func Srun(h hosts.Host) *exec.Cmd {
	cmd := exec.Command("srun", "--nodes=1", "--ntasks=1", "--nodelist="+h.Name, "--job-name=gorun",
		"--overlap", "--cpu-bind=none", "--mpi=none", "--unbuffered", "--export=ALL", "/bin/sh", "-c", script())
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(srunInputs, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return cmd
}

// SplitCommand cuts a command into words at blanks. Quotes keep a word together,
// as in rsync's -e, and nothing is expanded.
func SplitCommand(command string) (words []string, err error) {
	var word []byte
	var quote byte
	begun := false
	for _, c := range []byte(command + " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, begun = c, true
		case quote != 0 || c != ' ' && c != '\t' && c != '\n':
			word, begun = append(word, c), true
		case begun:
			words, word, begun = append(words, string(word)), nil, false
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if len(words) == 0 || words[0] == "" {
		return nil, errors.New(`want a command such as "ssh -p 2222"`)
	}
	return words, nil
}
