package launcher

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/placement"
	"github.com/gorun-mpi/gorun/internal/remote"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// A layout says where a job's ranks run, and how to get there.
type layout struct {
	// hosts are in the order of their lowest ranks. Until the layout is settled, they are those that it depends on.
	hosts    []hosts.Host
	hostOf   []int            // by rank
	bindings []cores.Topology // by rank; nil unless binding
	shell    remote.Shell
	// bySrun says that srun reaches every host but scriptNode, even if that is this one.
	bySrun bool
	// scriptNode is Slurm's name for this host, if gorun runs in a job's script there.
	scriptNode string

	request  placement.Request
	machines map[hosts.Host]agent.Machine // by identity; nil if the layout depends on none
}

func (l layout) isHere(host int) bool {
	return l.hosts[host] == hosts.Host{Name: l.scriptNode} || !l.bySrun && l.hosts[host].IsLocal()
}

func (l layout) isSettled() bool { return l.hostOf != nil }

// mayHaveAliases reports whether two hosts could be one machine. Slurm has one name for each.
func (l layout) mayHaveAliases() bool { return len(l.hosts) > 1 && !l.bySrun }

// place lays the job out, as far as that can be done without asking other hosts.
func (j *Job) place() (l layout, err error) {
	if os.Getenv(bootstrap.EnvControl) == "" { // a rank is in a step already
		l.scriptNode = slurm.ScriptNode()
	}
	if l.request, err = j.request(); err != nil {
		return l, err
	}
	if err := l.settle(j); err != nil {
		return l, err
	}
	if len(l.hosts) > 1 || l.hosts[0] != placement.Here {
		if err := l.chooseShell(j.RemoteShell, j.HostTimeout); err != nil {
			return l, err
		}
	}
	if l.isSettled() {
		return l, nil
	}
	own := agent.DescribeMachine(true)
	l.machines = map[hosts.Host]agent.Machine{}
	for i, h := range l.hosts {
		if j.DryRun { // it logs in nowhere
			own.ID = fmt.Sprint(h.Identity())
		}
		if j.DryRun || l.isHere(i) {
			l.machines[h.Identity()] = own
		}
	}
	return l, l.settle(j)
}

// settle places the ranks if the machines that are known suffice, and then sizes a program that left that open.
func (l *layout) settle(j *Job) error {
	placed, needed, err := l.request.Place(func(h hosts.Host) (placement.Machine, bool) {
		m, known := l.machines[h.Identity()]
		return placement.Machine{ID: m.ID, Topology: m.Topology}, known
	})
	if l.hosts = needed; err != nil || needed != nil {
		return err
	}
	l.hosts, l.hostOf = placed.Hosts, placed.HostOf
	if cores.CanBind || !placed.IfSupported {
		l.bindings = placed.Bindings
	}
	if j.Programs[0].Ranks == 0 {
		j.Programs = slices.Clone(j.Programs)
		j.Programs[0].Ranks = len(l.hostOf)
	}
	if last := len(l.hostOf) - 1; j.StdinRank < 0 || j.StdinRank > last {
		return fmt.Errorf("-stdin %d: the ranks are 0 to %d", j.StdinRank, last)
	}
	return nil
}

// chooseShell takes the user's, or srun if Slurm has granted every host, or else ssh.
func (l *layout) chooseShell(command []string, timeout time.Duration) error {
	if len(command) > 0 {
		l.shell = remote.Login(command, timeout)
		return nil
	}
	l.shell = remote.Login([]string{"ssh"}, timeout)
	nodes, err := hosts.SlurmAllocation()
	granted := map[hosts.Host]bool{}
	for _, node := range nodes {
		granted[node.Host] = true
	}
	if !slices.ContainsFunc(l.hosts, func(h hosts.Host) bool { return !granted[h] }) {
		// On its only host gorun needs no srun, unless it has but one task's share of that, in the shell of srun --pty.
		staysHere := len(l.hosts) == 1 && l.hosts[0].Name == os.Getenv("SLURMD_NODENAME") && (slurm.StepTasks() <= 1 || slurm.OneOfManyTasks())
		l.shell, l.bySrun = remote.Srun(), !staysHere
	}
	return err
}

// print writes a line for each rank: its number, its host, its program and, if asked, its binding. It says what it has assumed.
func (l layout) print(j Job) error {
	for where := range l.machines {
		if where != placement.Here.Identity() && (j.ReportBindings || l.request.Policy.CountsCores()) {
			fmt.Fprintln(j.Stderr, prefix+"-dry-run logs in nowhere, so it takes every host to have this one's processors")
			break
		}
	}
	var text strings.Builder
	rank := 0
	for _, p := range j.Programs {
		for range p.Ranks {
			fmt.Fprintf(&text, "rank %d on %s: %s", rank, l.hosts[l.hostOf[rank]].Name, p.Args[0])
			if j.ReportBindings && l.bindings != nil && l.bindings[rank] != nil {
				fmt.Fprintf(&text, ", bound to %v", l.bindings[rank])
			}
			text.WriteByte('\n')
			rank++
		}
	}
	_, err := io.WriteString(j.Stdout, text.String())
	return err
}

// reportBindings says where the ranks of a host's plan will run.
func (s *supervisor) reportBindings(plan agent.Plan, where hosts.Host) {
	for i, r := range plan.Ranks {
		binding := "not bound"
		if plan.Bindings != nil && len(plan.Bindings[i]) > 0 {
			binding = "bound to " + plan.Bindings[i].String()
		}
		s.output.say(fmt.Sprintf("rank %d on %s is %s", r.WorldRank, where.Name, binding))
	}
}
