// Package placement decides on which host each rank runs, and on which of its processors.
//
// It takes Open MPI's three steps. Mapping deals processes out to hosts, and on each host to its
// parts, such as sockets. Ranking numbers the processes. Binding gives each its processors.
// A rankfile states the result of all three.
package placement

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

// Here is where a job runs that names no host.
var Here = hosts.Host{Name: "localhost"}

// A Request is a job to be placed.
type Request struct {
	Policy   Policy
	Rankfile *Rankfile
	// Hosts serve the programs that have none of their own. Nil means this host.
	Hosts []hosts.Entry
	// Allocated says that Hosts come from a batch system, and not from the user.
	Allocated bool
	Programs  []Program
	// PerHost, unless zero, replaces each host's slots.
	PerHost  int
	MaxRanks int
}

// A Program takes consecutive ranks.
type Program struct {
	Name  string
	Ranks int // 0, in a job's only program, for as many as there is room for
	Hosts []hosts.Entry
}

// A Machine is what a host's name stands for. Names with the same ID share its processors.
type Machine struct {
	ID       string
	Topology cores.Topology
}

// A Layout says where ranks run.
type Layout struct {
	Hosts  []hosts.Host // in the order of their lowest ranks
	HostOf []int        // by rank
	// Bindings holds each rank's processors, or none if it is not bound. It is nil if the policy binds no rank.
	Bindings []cores.Topology
	// IfSupported says that a system which cannot bind may run the ranks unbound.
	IfSupported bool
}

// A process is a rank in the making.
type process struct {
	host hosts.Host
	// part is the index of the one that it is mapped to, and nth counts the processes that came there before it.
	part, nth int
}

// A placer is one attempt at a Request.
type placer struct {
	Policy
	Request
	lookUp   func(hosts.Host) (Machine, bool)
	machines map[string]*machine // by ID
	byHost   map[hosts.Host]*machine
	guessed  bool // a machine was not known, so no result counts
}

// Place lays a job out. It looks machines up only if the result depends on them. If lookUp does not know one,
// Place returns no layout, but the hosts whose machines it needs for another try.
func (r Request) Place(lookUp func(hosts.Host) (Machine, bool)) (l Layout, needed []hosts.Host, err error) {
	p := &placer{Policy: r.Policy.withDefaults(), Request: r, lookUp: lookUp, machines: map[string]*machine{}, byHost: map[hosts.Host]*machine{}}
	place := p.placeByPolicy
	if r.Rankfile != nil {
		place = p.placeByRankfile
	}
	if l, err = place(); p.guessed {
		return Layout{}, l.Hosts, nil
	}
	return l, nil, err
}

// placeByPolicy returns, if it has guessed, the hosts that might get ranks.
func (p *placer) placeByPolicy() (l Layout, err error) {
	programs, err := p.mapToHosts()
	if p.guessed {
		return layoutOf(p.candidates()), nil
	}
	if err != nil {
		return l, err
	}
	for _, processes := range programs {
		if p.binds() || p.rankBy == bySpan {
			err = cmp.Or(err, p.mapToParts(processes))
		}
		p.rank(processes)
	}
	processes := slices.Concat(programs...)
	if l = layoutOf(processes); err == nil && p.binds() {
		l.Bindings, l.IfSupported = p.bind(processes), p.ifSupported
	}
	return l, err
}

func (p *placer) candidates() (each []process) {
	for _, program := range p.Programs {
		list, _ := p.offered(program)
		for _, e := range hosts.Merge(list) {
			each = append(each, process{host: e.Host})
		}
	}
	return each
}

// layoutOf numbers the hosts.
func layoutOf(processes []process) (l Layout) {
	index, last := map[hosts.Host]int{}, 0
	for i, process := range processes {
		if i == 0 || process.host != processes[i-1].host {
			id := process.host.Identity()
			if _, known := index[id]; !known {
				index[id], l.Hosts = len(l.Hosts), append(l.Hosts, process.host)
			}
			last = index[id]
		}
		l.HostOf = append(l.HostOf, last)
	}
	return l
}

// offered returns the slots that a program may use.
func (p *placer) offered(program Program) ([]hosts.Entry, error) {
	list := program.Hosts
	if list == nil {
		list = p.Hosts
	}
	if list == nil {
		list = []hosts.Entry{{Host: Here, Slots: 1, Bare: true}}
	}
	if p.noLocal {
		if list = slices.DeleteFunc(slices.Clone(list), hosts.Entry.NamesThisMachine); hosts.Slots(list) == 0 {
			return nil, fmt.Errorf("-nolocal leaves no host for %s; name others with -host or -hostfile", program.Name)
		}
	}
	if p.PerHost > 0 {
		list = hosts.PerHost(list, p.PerHost)
	}
	return list, nil
}
