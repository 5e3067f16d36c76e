package remote

import (
	"context"
	_ "embed"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/signals"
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

// A Shell is the way in which one job runs the start script on its hosts.
type Shell struct {
	command   func(context.Context, hosts.Host) (*exec.Cmd, error)
	pacer     *pacer        // nil unless the command logs in
	shielded  bool          // only in a batch job, and never srun, which takes signals whatever it inherits
	fileLimit func() string // returns the soft limit on open files for the host, or "" to leave its own
}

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
	login := func(_ context.Context, h hosts.Host) (*exec.Cmd, error) {
		args := slices.Clone(command[1:])
		if h.Port != 0 {
			args = append(args, "-p", strconv.Itoa(h.Port))
		}
		if filepath.Base(command[0]) == "ssh" {
			args = slices.Concat(args, sshOptions, keepAlive(timeout), []string{"--"})
		}
		return exec.Command(command[0], append(args, h.Login(), "/bin/sh -c '"+script()+"'")...), nil
	}
	return Shell{command: login, pacer: newPacer(), shielded: signals.InBatchJob(), fileLimit: sync.OnceValue(fileLimit)}
}

// fileLimit returns the soft limit on open files that this process began with, or "" if that is unknown.
// Go has raised it since, and shows the original only to a child.
func fileLimit() string {
	limit, _ := exec.Command("/bin/sh", "-c", "ulimit -S -n").Output()
	return strings.TrimSpace(string(limit))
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
