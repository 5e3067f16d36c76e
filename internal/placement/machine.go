package placement

import (
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

// A machine follows how its parts fill up, under all of its names.
type machine struct {
	topology cores.Topology
	units    int // cores, or hardware threads
	parts    []part
	load     int
}

// A part is one that processes are mapped to: a socket, say, or the whole machine.
type part struct {
	cpus   cores.Topology
	shares []cores.Topology // what each process gets, until they run out
	load   int
	byHost map[hosts.Host]int // the load under each name
	spread []cores.Topology   // made once the load is final
}

func (p *placer) machineOf(h hosts.Host) *machine {
	if m := p.byHost[h]; m != nil {
		return m
	}
	found, known := p.lookUp(h)
	if !known {
		p.guessed, found = true, Machine{Topology: cores.Topology{{}}}
	}
	m := p.machines[found.ID]
	if m == nil {
		m = &machine{topology: found.Topology, units: len(found.Topology.Split(p.unit))}
		for _, cpus := range m.topology.Split(p.mapLevel) {
			m.parts = append(m.parts, part{cpus: cpus, shares: divide(cpus, p.unit, max(p.pe, 1)), byHost: map[hosts.Host]int{}})
		}
	}
	p.machines[found.ID], p.byHost[h] = m, m
	return m
}

// divide makes shares of so many units. Only the last ones, made of what each socket has left, span sockets.
func divide(cpus cores.Topology, unit cores.Level, size int) (shares []cores.Topology) {
	take := func(units []cores.Topology) (left []cores.Topology) {
		for ; len(units) >= size; units = units[size:] {
			shares = append(shares, slices.Concat(units[:size]...))
		}
		return units
	}
	var left []cores.Topology
	for _, socket := range cpus.Split(cores.Socket) {
		left = append(left, take(socket.Split(unit))...)
	}
	take(left)
	return shares
}

// capacity is how many processes can have a share to themselves.
func (m *machine) capacity() (n int) {
	for _, part := range m.parts {
		n += len(part.shares)
	}
	return n
}

// next returns the part with the least load, among those with a share left if there are any.
func (m *machine) next() (best int) {
	rate := func(i int) []int {
		part := m.parts[i]
		if len(part.shares) == 0 {
			return []int{m.load + 1}
		}
		return []int{part.load / len(part.shares), part.load}
	}
	for i := range m.parts {
		if slices.Compare(rate(i), rate(best)) < 0 {
			best = i
		}
	}
	return best
}

// mapToParts deals each machine's processes out to its parts.
func (p *placer) mapToParts(processes []process) error {
	for i := range processes {
		process := &processes[i]
		m := p.machineOf(process.host)
		if p.mapBy == byCount {
			process.part = m.load / p.perPart % len(m.parts)
		} else {
			process.part = m.next()
		}
		part := &m.parts[process.part]
		process.nth = part.load
		part.load++
		m.load++
		part.byHost[process.host]++
		if n := part.byHost[process.host]; p.pe > 0 && n > len(part.shares) && p.binds() && (len(part.shares) == 0 || !p.overload && !p.oversubscribe) {
			return fmt.Errorf("PE=%d: on %s, a %v would need %d %vs, and has %d; run fewer ranks there, or lower PE",
				p.pe, process.host.Name, p.mapLevel, n*p.pe, p.unit, len(part.cpus.Split(p.unit)))
		}
	}
	return nil
}

// share returns the units that are a process's own, unless its part is overloaded.
func (p *placer) share(process process) cores.Topology {
	part := p.machineOf(process.host).parts[process.part]
	if len(part.shares) == 0 {
		return part.cpus
	}
	return part.shares[process.nth%len(part.shares)]
}

// inBindingOrder gives -bind core by itself the kernel's order, which on some machines alternates between sockets.
func (p *placer) inBindingOrder(cpus cores.Topology) cores.Topology {
	if p.likeOpenMPI {
		return cpus
	}
	return slices.SortedFunc(slices.Values(cpus), func(a, b cores.CPU) int { return a[cores.Thread] - b[cores.Thread] })
}

// bind returns the processors of each process.
func (p *placer) bind(processes []process) []cores.Topology {
	bindings := make([]cores.Topology, len(processes))
	for i, process := range processes {
		m := p.machineOf(process.host)
		switch part := &m.parts[process.part]; {
		case p.pe > 0:
			bindings[i] = p.share(process)
		case !p.bindStated && m.load > m.units: // nobody has asked for ranks to be tied to a shared core
		case p.bindLevel == cores.Core && p.unit == cores.Core:
			if part.spread == nil {
				part.spread = p.inBindingOrder(part.cpus).Spread(part.load)
			}
			bindings[i] = part.spread[process.nth]
		default:
			bindings[i] = m.topology.Around(p.share(process)[0], p.bindLevel)
		}
	}
	return bindings
}
