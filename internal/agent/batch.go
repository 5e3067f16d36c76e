package agent

import (
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/signals"
)

const (
	// cancelLag is how long Slurm may take to signal a job's steps, once its script has died and gorun with it.
	cancelLag = 3 * time.Second
	// graceWindow is how much more output of a step's ranks may be on its way during the grace period.
	graceWindow = 64 << 20
	// taskPoll is how often the agent of a step looks whether the step's task lives.
	taskPoll = 250 * time.Millisecond
)

// A Batch describes a job in which gorun is not the only one to send signals.
type Batch struct {
	// InStep says that the agent's parent is the task of a Slurm step, and passes its signals on.
	InStep  bool
	Forward string // the value of -forward-signals
	Grace   time.Duration
}

// batch is an agent's part in such a job. It is zero in any other.
type batch struct {
	witness   *signals.Witness
	witnessed <-chan syscall.Signal
	caught    chan os.Signal // nil outside a step

	forwarded signals.List
	ledger    signals.Ledger
	held      []signals.Copy // oldest first
	told      signals.Copy   // the last that gorun has heard of

	awaited  time.Time // when awaitInterrupt last gave up
	graceEnd time.Time
	orphaned bool // gorun is gone, and the ranks run on
}

func (a *agent) inStep() bool { return a.batch.caught != nil }

func (a *agent) after(d time.Duration, task func()) { time.AfterFunc(d, func() { a.tasks <- task }) }

// enterBatch comes before the first rank starts.
func (a *agent) enterBatch() {
	if a.plan.Batch == nil {
		return
	}
	b := &a.batch
	b.forwarded, _ = signals.ParseList(a.plan.Batch.Forward) // gorun has checked it
	if signals.Catch(a.signals); a.plan.Batch.InStep {
		b.caught = a.signals
		a.watchTask(os.Getppid())
	}
	// With no shell for a witness, a rank may get a signal twice, which is better than never.
	if witness, err := signals.StartWitness(); err == nil {
		b.witness, b.witnessed = witness, witness.Seen
	}
}

// watchTask has the ranks killed with the step's task, which may be the only process that Slurm knows of.
func (a *agent) watchTask(pid int) {
	if os.Getppid() == pid {
		a.after(taskPoll, func() { a.watchTask(pid) })
		return
	}
	a.link.Close() // gorun must not think that all went well
	a.killing = true
}

// signaled takes a signal that has not come from gorun.
func (a *agent) signaled(signal syscall.Signal, route signals.Route) {
	c := signals.Copy{Signal: signal, Route: route, At: time.Now()}
	// Outside a step, gorun has a copy of its own. But it must hear of an end before it hears of the deaths.
	echo := signal == a.batch.told.Signal && c.At.Sub(a.batch.told.At) < signals.Spread
	if !echo && (route == signals.ViaStep || signals.Ends(signal)) {
		a.batch.told = c
		a.link.Send(control.Message{Kind: control.Signal, Data: []byte(unix.SignalName(signal))})
	}
	if route == signals.Direct {
		a.batch.ledger.Enter(c)
	} else if !a.batch.forwarded.Withholds(signal) {
		a.deliver(signal, route)
	}
	if signals.Ends(signal) {
		a.beginGrace(signal)
	}
}

// deliver sends the ranks a signal, unless it turns out that they have had it.
func (a *agent) deliver(signal syscall.Signal, route signals.Route) {
	b := &a.batch
	if a.plan.Batch == nil {
		a.signalRanks(signal)
		return
	}
	b.held = append(b.held, signals.Copy{Signal: signal, Route: route, At: time.Now()})
	b.witness.Poll()
	a.after(signals.Spread, func() {
		for len(b.witnessed) > 0 {
			a.signaled(<-b.witnessed, signals.Direct)
		}
		c := b.held[0]
		if b.held = b.held[1:]; b.ledger.Enter(c) {
			a.signalRanks(c.Signal)
		}
	})
}

// holdsInterrupt reports whether news of a death would overtake the signal that is its cause. A rank that
// took that for a plain failure would end without saving its work. Under -survive, ranks expect deaths at any time.
func (a *agent) holdsInterrupt() bool {
	return !a.plan.Mode.Survive && slices.ContainsFunc(a.batch.held, func(c signals.Copy) bool { return signals.Ends(c.Signal) })
}

// awaitInterrupt precedes the news that a rank has failed. If a signal to every process is the cause,
// gorun must hear of that first, or it would kill the ranks that are saving their work. Under -survive it kills none.
func (a *agent) awaitInterrupt() {
	b := &a.batch
	if b.witnessed == nil || a.killing || a.plan.Mode.Survive || time.Since(b.awaited) < signals.Spread {
		return
	}
	b.witness.Poll()
	for limit := time.After(signals.Spread); !a.interrupted; {
		select {
		case signal := <-b.witnessed:
			a.signaled(signal, signals.Direct)
		case <-limit:
			b.awaited = time.Now()
			return
		}
	}
}

// When Slurm cancels a job, the script's shell may die and take gorun with it. The ranks of a step keep
// their grace period all the same, so from its start their agent does for them what it can by itself.

// standAlone begins that. If srun is killed too, nothing but silence shows that gorun is gone.
func (a *agent) standAlone() {
	a.batch.graceEnd = time.Now().Add(signals.Spread).Add(a.plan.Batch.Grace)
	for _, r := range a.ranks {
		if r.pid != 0 {
			r.stdout.allow(graceWindow / 2 / len(a.plan.Ranks))
			r.stderr.allow(graceWindow / 2 / len(a.plan.Ranks))
		}
	}
}

// announce tells this host's ranks of a death. An abort is left to gorun, which ends the job quietly, while there is one.
func (a *agent) announce(r *rank) {
	if b := &a.batch; r.reported && r.joined && !r.finalized && (b.orphaned || a.inStep() && a.interrupted && r.abort == nil) {
		a.takeDeath(control.Message{Kind: control.Died, Rank: r.Number})
	}
}

// loseGorun has the ranks killed. Those of a step first have the rest of a grace period that begins within lag.
func (a *agent) loseGorun(lag time.Duration) {
	switch {
	case a.inStep() && a.interrupted:
		a.after(time.Until(a.batch.graceEnd), func() { a.killing = true })
	case a.inStep() && lag > 0:
		a.after(lag, func() { a.loseGorun(0) })
	default:
		a.killing = true
		return
	}
	a.batch.orphaned = true
	a.endWaiting(syscall.SIGKILL)
	for _, r := range a.ranks {
		if a.announce(r); r.pid != 0 {
			r.stdout.discard()
			r.stderr.discard()
		}
	}
}
