package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

func (p *placer) placeByRankfile() (l Layout, err error) {
	f, stated := p.Request.Rankfile, p.Request.Policy
	if stated.mapBy != unstated || stated.rankBy != unstated || stated.pe > 0 || stated.bindsWide() || p.PerHost > 0 {
		return l, errors.New("a rankfile places and binds every rank; leave out -map-by, -rank-by, -ppn and any binding to sockets or NUMA nodes")
	}
	var processes []process
	for _, program := range p.Programs {
		if processes, err = p.appendListed(processes, program); err != nil {
			return l, err
		}
	}
	l = layoutOf(processes)
	if p.bindStated && !p.binds() {
		return l, nil
	}
	l.Bindings, l.IfSupported = make([]cores.Topology, len(processes)), stated.ifSupported
	for rank, process := range processes {
		if line := f.lines[rank]; line.slots != "" {
			if l.Bindings[rank], err = selectSlots(p.machineOf(process.host).topology, line.slots, p.unit); err != nil {
				return l, f.at(line, fmt.Errorf("%s %w", process.host.Name, err))
			}
		}
	}
	return l, nil
}

// appendListed adds a program's processes. If the user has named hosts, the file's must be among them.
func (p *placer) appendListed(processes []process, program Program) ([]process, error) {
	f := p.Request.Rankfile
	ranks := cmp.Or(program.Ranks, len(f.lines))
	if err := p.checkSize(ranks); err != nil {
		return nil, err
	}
	var list []hosts.Entry
	restricts := program.Hosts != nil || p.Hosts != nil && !p.Allocated
	if offered, err := p.offered(program); err == nil {
		list = hosts.Merge(offered)
	} else if restricts {
		return nil, err
	}
	found := map[hosts.Host]hosts.Entry{}
	for range ranks {
		line, listed := f.lines[len(processes)]
		if !listed {
			return nil, fmt.Errorf("%s: rank %d has no line, and each rank of the job needs one", f.path, len(processes))
		}
		e, known := found[line.host]
		if !known {
			e, known = hosts.Find(list, line.host)
		}
		switch {
		case line.host.Name == "" && line.relative >= len(list):
			return nil, f.at(line, fmt.Errorf("there is no host +n%d: the job has %d, and the first is +n0", line.relative, len(list)))
		case line.host.Name == "":
			e = list[line.relative]
		case known:
			found[line.host] = e
		case p.noLocal && line.host.NamesThisMachine():
			return nil, f.at(line, fmt.Errorf("%s is this host, which -nolocal leaves out", line.host.Name))
		case restricts:
			return nil, f.at(line, fmt.Errorf("%s is not among the hosts of -host or -hostfile", line.host.Login()))
		default:
			e.Host = line.host
			found[line.host] = e
		}
		processes = append(processes, process{host: e.Host})
	}
	return processes, nil
}

// selectSlots returns the processors of a slot list. As in Open MPI, numbers that follow a socket's always count cores.
func selectSlots(machine cores.Topology, slots string, unit cores.Level) (chosen cores.Topology, err error) {
	items, _ := parseSlots(slots) // it has been checked
	taken := map[cores.CPU]bool{}
	for _, item := range items {
		within, level := []cores.Topology{machine}, unit
		if item.sockets != nil {
			if within, err = pick(machine, cores.Socket, item.sockets); err != nil {
				return nil, fmt.Errorf("has %w", err)
			}
			level = cores.Core
		}
		for _, whole := range within {
			parts, err := pick(whole, level, item.cores)
			if err != nil && item.sockets != nil {
				return nil, fmt.Errorf("has, in that socket, %w", err)
			} else if err != nil {
				return nil, fmt.Errorf("has %w", err)
			}
			for _, cpu := range slices.Concat(parts...) {
				taken[cpu] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(machine), func(cpu cores.CPU) bool { return !taken[cpu] }), nil
}

// pick returns the parts with these logical numbers, or all if there are no numbers.
func pick(whole cores.Topology, level cores.Level, numbers []int) (picked []cores.Topology, err error) {
	parts := whole.Split(level)
	if numbers == nil {
		return parts, nil
	}
	for _, n := range numbers {
		if n >= len(parts) {
			return nil, fmt.Errorf("no %v %d: the last that the job may use is %d", level, n, len(parts)-1)
		}
		picked = append(picked, parts[n])
	}
	return picked, nil
}
