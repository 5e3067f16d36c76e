package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/remote"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// A layout says where a job's ranks run, and how to get there.
type layout struct {
	hosts  []hosts.Host // in the order of their lowest ranks
	hostOf []int        // by rank
	shell  remote.Shell
	// bySrun says that even this host's agent is a step, and so within the job's limits.
	bySrun bool
}

func (l layout) isHere(host int) bool { return !l.bySrun && l.hosts[host].IsLocal() }

// place lays the job out, and settles the size of a program that left it open.
func (j *Job) place() (l layout, err error) {
	list, err := j.hostList()
	if err != nil {
		return l, err
	}
	if j.Programs[0].Ranks == 0 {
		if list == nil {
			return l, fmt.Errorf("how many ranks of %s? Put -np N before it", j.Programs[0].Args[0])
		}
		j.Programs = slices.Clone(j.Programs)
		if j.Programs[0].Ranks = hosts.Slots(list); j.Programs[0].Ranks > bootstrap.MaxSize {
			return l, fmt.Errorf("the hosts have %d slots, and a job has at most %d ranks; choose fewer with -np", hosts.Slots(list), bootstrap.MaxSize)
		}
	}
	size := 0
	for _, p := range j.Programs {
		size += p.Ranks
	}
	if list == nil {
		return layout{hosts: []hosts.Host{here.Host}, hostOf: make([]int, size)}, nil
	}
	if l.hosts, l.hostOf, err = hosts.Place(list, size); err != nil {
		return l, err
	}
	return l, l.chooseShell(j.RemoteShell, j.HostTimeout)
}

var here = hosts.Entry{Host: hosts.Host{Name: "localhost"}, Slots: 1}

// hostList returns nil if nothing says where to run.
func (j *Job) hostList() (list []hosts.Entry, err error) {
	switch {
	case j.Hosts != "" && j.Hostfile != "":
		err = errors.New("give -host or -hostfile, not both")
	case j.Hosts != "":
		if list, err = hosts.ParseList(j.Hosts); err != nil {
			err = fmt.Errorf("-host: %w", err)
		}
	case j.Hostfile != "":
		list, err = hosts.ReadFile(j.Hostfile)
	case os.Getenv(bootstrap.EnvControl) == "" && slurm.StepTasks() <= 1:
		// One of many ranks or tasks has no claim to the whole allocation.
		list, err = hosts.Allocation()
	}
	if err != nil || j.RanksPerHost == 0 {
		return list, err
	}
	if list == nil {
		list = []hosts.Entry{here}
	}
	return hosts.PerHost(list, j.RanksPerHost), nil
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
		// A batch script on the job's only host is within the limits already.
		l.shell, l.bySrun = remote.Srun, len(l.hosts) > 1 || l.hosts[0].Name != os.Getenv("SLURMD_NODENAME")
	}
	return err
}

// print writes a line for each rank: its number, its host and its program.
func (l layout) print(to io.Writer, programs []Program) error {
	var text strings.Builder
	rank := 0
	for _, p := range programs {
		for range p.Ranks {
			fmt.Fprintf(&text, "rank %d on %s: %s\n", rank, l.hosts[l.hostOf[rank]].Name, p.Args[0])
			rank++
		}
	}
	_, err := io.WriteString(to, text.String())
	return err
}
