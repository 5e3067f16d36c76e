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
// gets Ctrl-C once, from gorun. It also lets a rank read the terminal freely,
// since job control applies only within the terminal's session.
//
// If the agent is killed, its parent must end what it leaves, and cannot tell those orphans from
// another job's. So a job that does not own this process puts a guard between the two.
func (s *supervisor) startLocal(plan agent.Plan) (*host, error) {
	if err := agent.CheckDescriptors(len(plan.Ranks)); err != nil {
		return nil, err
	}
	input, handedOver, err := s.openInput(plan.HasInput())
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		handedOver()
		return nil, err
	}
	release := func() {
		_ = syscall.Close(theirs)
		handedOver()
	}
	h := &host{link: newLink(ours)}
	if s.layout.scriptNode != "" {
		s.startInStep(h, input.Fd(), uintptr(theirs), release)
		return h, nil
	}
	defer release()
	if h.wait, err = s.forkLocal(input.Fd(), uintptr(theirs)); err != nil {
		h.link.Close()
		return nil, err
	}
	return h, nil
}

func (s *supervisor) forkLocal(input, link uintptr) (wait func(done bool) error, err error) {
	if s.ownsProcess {
		pid, err := forkAgent(agentFlag, inheriting(input, link, 2))
		return func(bool) error { return describeEnd(awaitAgent(pid)) }, err
	}
	pid, err := forkGuard(input, link)
	return func(bool) error { return describeEnd(reap(pid)) }, err
}

// inheriting describes a child with these standard files, and all else as this process has it.
func inheriting(files ...uintptr) syscall.ProcAttr {
	return syscall.ProcAttr{Env: os.Environ(), Files: files}
}

// forkAgent makes this process the parent of an agent, and of its orphans.
func forkAgent(flag string, attr syscall.ProcAttr) (pid int, err error) {
	proc.AdoptOrphans()
	return forkSelf(flag, attr)
}

func forkGuard(stdin, stdout uintptr) (pid int, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	defer null.Close()
	return forkSelf(guardFlag, inheriting(stdin, stdout, null.Fd()))
}

func forkSelf(flag string, attr syscall.ProcAttr) (pid int, err error) {
	self, err := proc.Executable()
	if err != nil {
		return 0, fmt.Errorf("cannot find gorun's own executable: %w", err)
	}
	attr.Sys = &syscall.SysProcAttr{Setsid: true}
	if pid, err = proc.ForkExec(self, []string{os.Args[0], flag}, &attr); err != nil {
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

// awaitAgent follows forkAgent.
func awaitAgent(pid int) syscall.WaitStatus {
	status := reap(pid)
	if status != 0 {
		killOrphans()
	}
	return status
}

// exitStatus is the number that a shell would give.
func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return signalStatus(status.Signal())
	}
	return status.ExitStatus()
}

// describeEnd takes the status of an agent, or of a guard, which passes its agent's on.
func describeEnd(status syscall.WaitStatus) error {
	switch number := exitStatus(status); {
	case number == 0:
		return nil
	case number > signalStatus(0):
		return fmt.Errorf("it was killed by %s", signalName(number))
	default:
		return fmt.Errorf("it exited with status %d", number)
	}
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
