package remote

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/signals"
)

// exitTime is how long a remote shell may run on after its link has closed.
const exitTime = time.Second

// A process is one run of a remote shell.
type process struct {
	cmd      *exec.Cmd
	name     string
	shielded bool // from the signals that a batch system sends to every process
	in, out  *os.File
	reader   *bufio.Reader
	output   tailBuffer
}

// shells holds the ids of the processes that have not been waited for.
var shells struct {
	sync.Mutex // held while one starts, so that none is ever missing
	pids       map[int]bool
}

// IsShell reports whether a child of this process belongs to a session.
func IsShell(pid int) bool {
	shells.Lock()
	defer shells.Unlock()
	return shells.pids[pid]
}

func startProcess(cmd *exec.Cmd, shielded bool) (*process, error) {
	shells.Lock()
	defer shells.Unlock()
	theirIn, in, err := os.Pipe()
	if err != nil {
		return nil, proc.Advise(err)
	}
	defer theirIn.Close()
	out, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(proc.Advise(err), in.Close())
	}
	defer theirOut.Close()
	p := &process{cmd: cmd, name: filepath.Base(cmd.Path), shielded: shielded, in: in, out: out, reader: bufio.NewReader(out)}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &p.output
	cmd.WaitDelay = 100 * time.Millisecond               // a master that ssh leaves running keeps the pipe
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the ranks, not for their link
	start := (*exec.Cmd).Start
	if shielded {
		start = signals.StartShielded
	}
	if err := start(cmd); err != nil {
		return nil, errors.Join(proc.Advise(err), p.close())
	}
	if shells.pids == nil {
		shells.pids = map[int]bool{}
	}
	shells.pids[cmd.Process.Pid] = true
	return p, nil
}

func (p *process) close() error { return errors.Join(p.in.Close(), p.out.Close()) }

// wait follows close, and ends the process if it runs for longer than limit. It may be called again.
func (p *process) wait(limit time.Duration) {
	if p.cmd.ProcessState != nil {
		return
	}
	first := syscall.SIGTERM // so that srun can cancel its step
	if p.shielded {
		first = syscall.SIGKILL
	}
	term := time.AfterFunc(limit, func() { _ = p.cmd.Process.Signal(first) })
	kill := time.AfterFunc(limit+exitTime, func() { _ = p.cmd.Process.Kill() })
	_ = p.cmd.Wait() // its state says more
	term.Stop()
	kill.Stop()
	shells.Lock()
	defer shells.Unlock()
	delete(shells.pids, p.cmd.Process.Pid)
}

// report follows wait, and says how the process ended and what it said.
func (p *process) report() string {
	return fmt.Sprintf("%s ended with %v%s", p.name, p.cmd.ProcessState, p.output.indented())
}

// maxOutput is how much of a remote shell's output is kept.
const maxOutput = 8 << 10

// A tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	mu   sync.Mutex
	text []byte // guarded by mu
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-maxOutput):]
	return len(p), nil
}

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

func (t *tailBuffer) indented() string {
	var text strings.Builder
	for line := range strings.Lines(t.String()) {
		if line = strings.TrimSpace(line); line != "" {
			text.WriteString("\n  " + line)
		}
	}
	return text.String()
}
