package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/remote"
	"github.com/gorun-mpi/gorun/internal/signals"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// Each is a whole command line.
const (
	agentFlag       = "-internal-agent"   // on gorun's host
	remoteAgentFlag = "-internal-visitor" // on another
	guardFlag       = "-internal-guard"   // the parent of an agent that Start needs
)

// served says that ServeIfAgent was called. Without that, each agent would run main again, and start another.
var served atomic.Bool

var errNotServed = errors.New("this program has not called launcher.ServeIfAgent, so it cannot start its agents; call that first in main")

// ServeIfAgent returns at once, unless a job started this process, here or on
// another host. Then it does that work and exits. Call it first in main, before
// reading any flag or writing any output.
func ServeIfAgent() {
	served.Store(true)
	if len(os.Args) == 3 && os.Args[1] == remote.VerifyFlag {
		if !remote.Verify(os.Args[2]) {
			os.Exit(agent.StatusFailure)
		}
		os.Exit(0)
	}
	if len(os.Args) == 3 && os.Args[1] == stepFlag {
		os.Exit(serveStep(os.Args[2]))
	}
	if len(os.Args) != 2 {
		return
	}
	switch os.Args[1] {
	case remote.HostFlag:
		os.Exit(serveHost())
	case guardFlag:
		os.Exit(serveGuard())
	case agentFlag:
		serveAgent(localLink())
	case remoteAgentFlag:
		serveAgent(remoteLink())
	}
}

func serveAgent(link *control.Conn, err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s%s is for gorun's own use: %v\n", prefix, os.Args[1], proc.Advise(err))
		os.Exit(agent.StatusUsage)
	}
	agent.Serve(link, 0)
	os.Exit(0)
}

func localLink() (*control.Conn, error) {
	// The link arrives as standard output. That leaves input for rank 0, and
	// every higher descriptor as the user's shell set it up.
	fd, err := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err == nil {
		_, err = unix.Getsockname(fd)
	}
	if err != nil {
		return nil, err
	}
	return newLink(fd), nil
}

// serveGuard starts the agent with no descriptor but the standard ones, and cleans up if that is killed.
func serveGuard() int {
	proc.NotifyEnding(make(chan os.Signal, 1))
	if err := proc.CloseInherited(); err != nil {
		return agent.StatusFailure
	}
	pid, err := forkAgent(agentFlag, inheriting(0, 1, 2))
	if err != nil {
		return agent.StatusFailure
	}
	_, _ = os.Stdin.Close(), os.Stdout.Close()
	return exitStatus(awaitAgent(pid))
}

// serveHost stands in for gorun on another host: it starts the agent, and
// cleans up if that is killed. The link is standard input and output.
func serveHost() int {
	status := keepAgent(func() (pid int, err error) {
		fmt.Print(remote.Ready)
		return forkAgent(remoteAgentFlag, inheriting(0, 1, 2))
	})
	// Slurm drops what is on its way from a cancelled step once the task ends. gorun hangs up when it has all.
	if status == 0 && slurm.StepTasks() > 0 {
		time.AfterFunc(silentEnd, func() { os.Exit(0) })
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	return status
}

// keepAgent starts an agent and waits for it. Slurm may signal only this process, so the agent gets those signals too.
func keepAgent(start func() (pid int, err error)) int {
	caught := make(chan os.Signal, 16)
	signals.Catch(caught)
	signal.Notify(caught, syscall.SIGHUP) // even if a remote shell has passed on its own shield against that
	pid, err := start()
	if err == nil {
		go func() {
			for sig := range caught {
				_ = syscall.Kill(pid, sig.(syscall.Signal))
			}
		}()
		err = describeEnd(awaitAgent(pid))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the agent:", err)
		return agent.StatusFailure
	}
	return 0
}

// remoteLink moves the link off the standard files, where a broken pipe would
// kill the agent before it had cleaned up.
func remoteLink() (*control.Conn, error) {
	fd, err := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return control.NewConn(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.NewFile(uintptr(fd), "link")}), nil
}
