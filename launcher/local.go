package launcher

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/remote"
)

func newLink(fd int) *control.Conn {
	_ = syscall.SetNonblock(fd, true) // cannot fail on an open socket
	return control.NewConn(os.NewFile(uintptr(fd), "link"))
}

// startLocal starts the agent of this host.
//
// Its own session puts it and the ranks beyond the terminal's signals, so each
// gets Ctrl-C once, from gorun. It also lets rank 0 read the terminal freely,
// since job control applies only within the terminal's session.
func startLocal(plan agent.Plan) (*host, error) {
	if err := agent.CheckDescriptors(len(plan.Ranks)); err != nil {
		return nil, err
	}
	input, handedOver, err := openInput(plan.Ranks[0].Number == 0)
	if err != nil {
		return nil, err
	}
	defer handedOver()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer syscall.Close(theirs)

	pid, err := forkAgent(agentFlag, input, uintptr(theirs))
	if err != nil {
		_ = syscall.Close(ours)
		return nil, err
	}
	return &host{link: newLink(ours), wait: func(bool) error { return awaitLocal(pid) }}, nil
}

func forkAgent(flag string, stdin, stdout uintptr) (pid int, err error) {
	self, err := proc.Executable()
	if err != nil {
		return 0, fmt.Errorf("cannot find gorun's own executable: %w", err)
	}
	proc.AdoptOrphans()
	pid, err = syscall.ForkExec(self, []string{os.Args[0], flag}, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{stdin, stdout, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("cannot start the agent: %w", err)
	}
	return pid, nil
}

func socketPair() (a, b int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, 0, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return pair[0], pair[1], nil
}

func awaitLocal(pid int) error {
	status := reap(pid)
	if status.Exited() && status.ExitStatus() == 0 {
		return nil
	}
	killOrphans()
	if status.Signaled() {
		return fmt.Errorf("it was killed by %s", unix.SignalName(status.Signal()))
	}
	return fmt.Errorf("it exited with status %d", status.ExitStatus())
}

// killOrphans ends what a dead agent left to this process. Children in this
// session are not the job's: a shell's process substitution makes such.
// Nor are the remote shells, which end by themselves.
func killOrphans() {
	ours, _ := unix.Getsid(0)
	for again := true; again; {
		again = false
		for _, pid := range proc.Children() {
			if session, _ := unix.Getsid(pid); session != ours && !remote.IsShell(pid) && syscall.Kill(pid, syscall.SIGKILL) == nil {
				reap(pid)
				again = true
			}
		}
	}
}

func reap(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}
