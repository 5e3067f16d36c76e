package launcher

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/handover"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// Slurm signals a job's steps and not its script, and kills what the script has left once that ends.
// So in a script even the agent of gorun's own host runs in a step, whose task gets all that a child would inherit.

// stepFlag and the address of a handover are the command line of that task.
const stepFlag = "-internal-step"

// A localStep is the start of such an agent. Any goroutine may use it.
type localStep struct {
	task    atomic.Pointer[remote.Task]
	started atomic.Bool
	cancel  context.CancelFunc
}

func (l *localStep) output() string {
	if task := l.task.Load(); task != nil {
		return task.Output()
	}
	return ""
}

// startInStep does not wait for Slurm. It calls release once the agent has its input and its link, or never will.
// If Slurm makes no step, the agent is gorun's child after all.
func (s *supervisor) startInStep(h *host, input, link uintptr, release func()) {
	ctx, cancel := context.WithCancel(context.Background())
	h.step = &localStep{cancel: cancel}
	s.slowStart = time.After(slowStart)
	outcome := make(chan func(done bool) error, 1)
	h.wait = func(done bool) error { return (<-outcome)(done) }
	go func() {
		defer cancel()
		defer release()
		wait, err := h.step.start(ctx, s.layout.scriptNode, s.agentFiles(input, link))
		if err != nil && ctx.Err() == nil {
			s.events <- event{from: h, message: control.Message{
				Kind: control.Warning, Data: fmt.Appendf(nil, "Slurm's signals will miss the ranks on this node, which run outside a step: %v", err),
			}}
			wait, err = s.forkLocal(input, link)
		}
		if h.step.started.Store(err == nil); err != nil {
			wait = func(bool) error { return err }
		}
		outcome <- wait
	}()
}

// agentFiles returns descriptors of this process, by the numbers at which the agent has them.
func (s *supervisor) agentFiles(input, link uintptr) map[int]int {
	files := map[int]int{0: int(input), 1: int(link)}
	if s.ownsProcess {
		inherited, _ := proc.Inherited() // Slurm's nodes can list them
		for _, fd := range append(inherited, 2) {
			files[fd] = fd
		}
	}
	return files
}

func (l *localStep) start(ctx context.Context, node string, files map[int]int) (wait func(done bool) error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	giver, err := handover.Listen()
	if err != nil {
		return nil, err
	}
	defer giver.Close()
	task, err := remote.StartTask(ctx, node, []string{self, stepFlag, giver.Address()}, giver.Close)
	if err != nil {
		return nil, err
	}
	l.task.Store(task)
	if err := giver.Give(ctx, files); err != nil {
		return nil, cmp.Or(task.Wait(), err)
	}
	return func(bool) error { return task.Wait() }, nil
}

// serveStep is the task of such a step.
func serveStep(address string) int {
	return keepAgent(func() (pid int, err error) {
		if err := proc.CloseInherited(); err != nil { // the ranks get gorun's descriptors, and none of Slurm's
			return 0, err
		}
		err = handover.Take(address, func(attr syscall.ProcAttr) (err error) {
			if len(attr.Files) == 2 { // Start passes on no standard error
				attr.Files = append(attr.Files, 2)
			}
			pid, err = forkAgent(agentFlag, attr)
			return err
		})
		return pid, err
	})
}
