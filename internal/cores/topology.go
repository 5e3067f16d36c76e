package cores

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A Level is a kind of part of a machine.
type Level int

// The levels. A NUMA node may be part of a socket, or span several.
const (
	Machine Level = iota
	Socket
	NUMA
	Core
	Thread
)

func (l Level) String() string {
	return [...]string{"host", "socket", "NUMA node", "core", "hardware thread"}[l]
}

// A CPU is a logical processor. At each level it holds the logical number of its part, which
// counts from 0 among those that may be used. At the level Thread it holds the kernel's number.
type CPU [Thread + 1]int

// A Topology lists processors in the logical order of hwloc, in which those of any part are neighbours.
type Topology []CPU

// Split returns the parts at a level, in order.
func (t Topology) Split(level Level) (parts []Topology) {
	index := map[int]int{}
	for _, cpu := range t {
		if _, seen := index[cpu[level]]; !seen {
			index[cpu[level]], parts = len(parts), append(parts, nil)
		}
		i := index[cpu[level]]
		parts[i] = append(parts[i], cpu)
	}
	return parts
}

// Around returns the part at a level that holds cpu.
func (t Topology) Around(cpu CPU, level Level) (part Topology) {
	for _, other := range t {
		if other[level] == cpu[level] {
			part = append(part, other)
		}
	}
	return part
}

// Numbers returns the kernel's numbers for the processors, in rising order.
func (t Topology) Numbers() []int { return t.numbers(Thread) }

func (t Topology) numbers(level Level) (numbers []int) {
	for _, cpu := range t {
		numbers = append(numbers, cpu[level])
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// String gives a text such as "CPUs 2-3,10-11 (socket 0, cores 2-3)".
func (t Topology) String() string {
	named := func(noun string, level Level) string {
		numbers := t.numbers(level)
		if len(numbers) > 1 {
			noun += "s"
		}
		return noun + " " + FormatList(numbers)
	}
	return fmt.Sprintf("%s (%s, %s)", named("CPU", Thread), named("socket", Socket), named("core", Core))
}

// Spread gives each rank a core. With too few cores it deals out single
// processors, one from each core in turn, and wraps round.
func (t Topology) Spread(ranks int) []Topology {
	physical := t.Split(Core)
	if ranks <= len(physical) {
		return physical[:ranks]
	}
	var sets []Topology
	for thread := 0; len(sets) < ranks; thread++ {
		before := len(sets)
		for _, core := range physical {
			if thread < len(core) {
				sets = append(sets, core[thread:thread+1])
			}
		}
		if len(sets) == before {
			thread = -1
		}
	}
	return sets[:ranks]
}

// Topology describes the budget's processors.
func (b Budget) Topology() Topology { return readTopology(os.DirFS("/sys/devices/system"), b.CPUs) }

// siblingFiles list the processors that share a part with their own. The parts with
// no level are dies, clusters and caches, which only decide the order.
var siblingFiles = [...]string{
	Socket:     "topology/core_siblings_list",
	Core:       "topology/thread_siblings_list",
	Thread + 1: "topology/die_cpus_list", "topology/cluster_cpus_list",
	"cache/index2/shared_cpu_list", "cache/index3/shared_cpu_list",
}

// readTopology takes the processors of which the system says nothing for one socket and one NUMA node, with a core each.
func readTopology(system fs.FS, allowed []int) Topology {
	// parts holds, by processor and as siblingFiles, the allowed members of each part.
	parts := make(map[int]*[len(siblingFiles)][]int, len(allowed))
	for _, cpu := range allowed {
		parts[cpu] = &[len(siblingFiles)][]int{Machine: allowed, Thread: {cpu}}
	}
	add := func(kind Level, members []int) {
		members = slices.DeleteFunc(members, func(cpu int) bool { return parts[cpu] == nil || parts[cpu][kind] != nil })
		for _, cpu := range members {
			parts[cpu][kind] = members
		}
	}
	read := func(kind Level, name string) {
		text, _ := fs.ReadFile(system, name)
		members, _ := ParseList(strings.TrimSpace(string(text)))
		add(kind, members)
	}
	nodes, _ := fs.ReadDir(system, "node")
	for _, node := range nodes {
		if strings.HasPrefix(node.Name(), "node") {
			read(NUMA, path.Join("node", node.Name(), "cpulist"))
		}
	}
	for _, cpu := range allowed {
		for kind, name := range siblingFiles {
			if name != "" && parts[cpu][kind] == nil {
				read(Level(kind), fmt.Sprintf("cpu/cpu%d/%s", cpu, name))
			}
		}
	}
	add(Socket, slices.Clone(allowed))
	add(NUMA, slices.Clone(allowed))

	t, paths := make(Topology, len(allowed)), map[int][]int{}
	for i, cpu := range allowed {
		own := parts[cpu]
		for kind := range own {
			if own[kind] == nil {
				own[kind] = own[Thread]
			}
		}
		for level := range t[i] {
			t[i][level] = own[level][0]
		}
		// The way down the tree leads through ever smaller parts, and each is known by its lowest processor.
		slices.SortFunc(own[:], func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
		for _, part := range own {
			paths[cpu] = append(paths[cpu], part[0])
		}
	}
	slices.SortFunc(t, func(a, b CPU) int { return slices.Compare(paths[a[Thread]], paths[b[Thread]]) })
	for level := range Thread {
		logical := map[int]int{} // by the part's lowest processor
		for i, cpu := range t {
			if _, seen := logical[cpu[level]]; !seen {
				logical[cpu[level]] = len(logical)
			}
			t[i][level] = logical[cpu[level]]
		}
	}
	return t
}
