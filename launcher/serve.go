package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// Each is an agent's whole command line.
const (
	agentFlag       = "-internal-agent"   // on gorun's host
	remoteAgentFlag = "-internal-visitor" // on another
)

// served says that ServeIfAgent was called. Without that, each agent would run main again, and start another.
var served atomic.Bool

var errNotServed = errors.New("this program has not called launcher.ServeIfAgent, so it cannot start its agents; call that first in main")

// ServeIfAgent returns at once, unless [Run] started this process, here or on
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
	if len(os.Args) != 2 {
		return
	}
	switch os.Args[1] {
	case remote.HostFlag:
		os.Exit(serveHost())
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

// serveHost stands in for gorun on another host: it starts the agent, and
// cleans up if that is killed. The link is standard input and output.
func serveHost() int {
	// A batch system signals every process, and gorun decides what follows.
	proc.NotifyEnding(make(chan os.Signal, 1))
	fmt.Print(remote.Ready)
	pid, err := forkAgent(remoteAgentFlag, 0, 1)
	if err == nil {
		err = awaitLocal(pid)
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
