package cores

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// quota returns the tightest CPU limit, in processors, of this process's cgroup
// and of those above it. What cannot be read sets no limit.
func quota(root fs.FS) float64 {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, strings.TrimPrefix(path.Join(name...), "/"))
		return string(text)
	}
	limit := math.Inf(1)
	group, legacy := cpuGroup(read("proc/self/cgroup"))
	mount, below, found := locate(read("proc/self/mountinfo"), group, legacy)
	for ; found; below = path.Dir(below) {
		if legacy {
			limit = min(limit, ratio(read(mount, below, "cpu.cfs_quota_us"), read(mount, below, "cpu.cfs_period_us")))
		} else {
			allowed, period, _ := strings.Cut(read(mount, below, "cpu.max"), " ")
			limit = min(limit, ratio(allowed, period))
		}
		found = below != "/"
	}
	return limit
}

// cpuGroup finds the cgroup that controls the CPU among lines of
// "id:controllers:path". A version 1 controller wins over the unified tree.
func cpuGroup(cgroups string) (group string, legacy bool) {
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case namesCPU(fields[1]):
			return fields[2], true
		case fields[0] == "0":
			group = fields[2]
		}
	}
	return group, false
}

func namesCPU(list string) bool { return slices.Contains(strings.Split(list, ","), "cpu") }

// locate finds where group is mounted, and its rooted path below that point,
// among lines of "id parent device root point options… - type source options".
// The last such mount counts, since it may hide the others.
func locate(mountinfo, group string, legacy bool) (mount, below string, found bool) {
	for line := range strings.Lines(mountinfo) {
		before, after, ok := strings.Cut(line, " - cgroup")
		if !ok {
			continue
		}
		where, what := strings.Fields(before), strings.Fields("cgroup"+after)
		if len(where) < 5 || len(what) < 3 {
			continue
		}
		if legacy && !namesCPU(what[2]) || !legacy && what[0] != "cgroup2" {
			continue
		}
		// A container may see only its own part of the tree.
		if rest, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(unescape(where[3]), "/")+"/"); ok {
			mount, below, found = unescape(where[4]), path.Clean("/"+rest), true
		}
	}
	return mount, below, found
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(field)
}

// ratio divides two numbers of microseconds. "max" and -1 mean no limit.
func ratio(allowed, period string) float64 {
	a, _ := strconv.ParseUint(strings.TrimSpace(allowed), 10, 64)
	p, _ := strconv.ParseUint(strings.TrimSpace(period), 10, 64)
	if a == 0 || p == 0 {
		return math.Inf(1)
	}
	return float64(a) / float64(p)
}
