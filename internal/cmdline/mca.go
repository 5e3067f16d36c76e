package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/placement"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// A setting is one of Open MPI's MCA parameters.
type setting struct{ name, value string }

func (s setting) String() string { return "--mca " + s.name + " " + s.value }

// settings are the parameters that have a meaning here. docs/mpirun.md has the same rows in the same words.
func (l *Line) settings() []flag {
	return []flag{
		{"btl", "LIST", "as `-transports`: `tcp`, `self`, `sm` or `vader` for `shm`, and `openib`, `uct` or `ofi` for `rdma`", l.setBTL},
		{"pml", "LIST", "decide whether `btl` counts", l.setPML},
		{"btl_tcp_if_include", "LIST", "as `-iface`, for `tcp` and `ud`", l.addInterfaces(allow.IP, "")},
		{"btl_tcp_if_exclude", "LIST", "as `-iface ^LIST`, for `tcp` and `ud`", l.addInterfaces(allow.IP, "^")},
		{"btl_openib_if_include", "LIST", "as `-iface`, for `rdma`", l.addInterfaces(allow.RDMA, "")},
		{"btl_openib_if_exclude", "LIST", "as `-iface ^LIST`, for `rdma`", l.addInterfaces(allow.RDMA, "^")},
		{"btl_tcp_port_min_v4 btl_tcp_port_range_v4", "N", "as `-ports`: the lowest port, and how many", l.setPortRange},
		{"plm", "LIST", "with `ssh`, `rsh` or `^slurm`, log in even under Slurm", l.setPLM},
		{"plm_ssh_agent plm_rsh_agent orte_rsh_agent", "COMMAND", "as `-rsh`; of several with colons between, the first that exists", into(&l.shell.command, parseAgents)},
		{"plm_ssh_args plm_rsh_args", "ARGS", "add these to the remote shell's arguments", l.setShellArguments},
		{"mca_base_env_list", "LIST", "as `-x`, for each of the entries between semicolons", l.exportList},
		{"mca_base_env_list_delimiter", "C", "use this in place of the semicolon", nothing},
		{"orte_default_hostfile prte_default_hostfile", "FILE", "as `-hostfile`", l.setDefaultHostfile},
		{"rmaps_base_mapping_policy rmaps_default_mapping_policy", "HOW", "as `-map-by`", l.setDefaultMapping},
		{"rmaps_base_ranking_policy rmaps_default_ranking_policy", "HOW", "as `-rank-by`", unlessSet(&l.Job.RankBy, placement.CheckRanking)},
		{"hwloc_base_binding_policy hwloc_default_binding_policy", "WHAT", "as `-bind`", unlessSet(&l.Job.BindTo, placement.CheckBinding)},
		{"hwloc_base_report_bindings", "1", "as `-report-bindings`", l.as("report-bindings")},
		{"ess_base_forward_signals", "LIST", "as `-forward-signals`", l.as("forward-signals")},
		{"orte_tag_output", "1", "as `-tag-output`", l.as("tag-output")},
	}
}

// setMCA only takes note, since what one setting means may depend on a later one.
func (l *Line) setMCA(name string) error {
	value, ok := l.next()
	if !ok || name == "" || name[0] == '-' || strings.ContainsAny(name, "= ") {
		return errors.New("want a name and then a value, as in --mca btl tcp,self")
	}
	l.mca = append(slices.DeleteFunc(l.mca, func(s setting) bool { return s.name == name }), setting{name, value})
	return nil
}

func (l *Line) valueOf(name string) string {
	if i := slices.IndexFunc(l.mca, func(s setting) bool { return s.name == name }); i >= 0 {
		return l.mca[i].value
	}
	return ""
}

// applySettings follows all flags. Where one of gorun's own has decided a matter, a setting is ignored.
func (l *Line) applySettings() error {
	l.flagged = l.Job
	for _, s := range l.mca {
		err := errIgnored
		if f, known := find(s.name, l.settings); known && s.value != "" {
			err = f.set(s.value)
		}
		if errors.Is(err, errIgnored) {
			l.ignored = append(l.ignored, s.String())
		} else if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	return nil
}

// components reads a list such as tcp,self or ^openib,uct.
func components(value string) allow.List {
	return allow.Parse(bootstrap.SplitList(value), allow.Unscoped)
}

// pmls says which of Open MPI's two kinds of layer may carry messages: ob1, which uses the BTLs, and those like ucx, which do not.
func (l *Line) pmls() (ob1, others bool) {
	list := components(l.valueOf("pml"))
	return list.PermitsName("ob1"), list.PermitsName("ucx") || slices.ContainsFunc(list.Only, func(name string) bool { return name != "ob1" })
}

func (l *Line) setPML(string) error {
	if ob1, _ := l.pmls(); !ob1 || l.valueOf("btl") == "" {
		return errIgnored
	}
	return nil
}

func transportsOf(btls []string) (names []string) {
	for _, btl := range btls {
		switch btl {
		case "tcp", "self":
			names = append(names, btl)
		case "sm", "vader", "smcuda":
			names = append(names, "shm")
		case "openib", "uct", "ofi":
			names = append(names, "rdma")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *Line) setBTL(value string) error {
	ob1, others := l.pmls()
	if !ob1 || l.flagged.Transports != nil {
		return errIgnored
	}
	list := components(value)
	if len(list.Only) > 0 {
		return l.allowBTLs(list)
	}
	// Scripts exclude these to silence a warning or to make way for a better one, and keep the hardware.
	// UCX still takes RDMA without openib, and the others take it without uct or ofi.
	except := transportsOf(slices.DeleteFunc(list.Except, func(btl string) bool {
		return btl == "smcuda" || btl == "uct" || btl == "ofi" || btl == "openib" && others
	}))
	if slices.Contains(except, "tcp") {
		except = append(except, "ud") // or the job would take the same network by UDP
	}
	if len(except) == 0 {
		return errIgnored
	}
	l.Job.Transports = bootstrap.SplitList(allow.List{Except: except}.String())
	return nil
}

func (l *Line) allowBTLs(list allow.List) error {
	if len(list.Except) > 0 {
		return errors.New("a ^ stands at the start, and excludes the whole list")
	}
	for _, btl := range list.Only {
		if transportsOf([]string{btl}) == nil {
			return fmt.Errorf("gorun has no transport like %s; choose from tcp, sm, self and openib, or use -transports", btl)
		}
	}
	names := transportsOf(list.Only)
	if slices.Contains(names, "rdma") && slices.Contains(names, "tcp") {
		// Open MPI then does without RDMA where it has none. A list that named rdma would insist on it.
		names = []string{"^ud"}
		if !slices.Contains(transportsOf(list.Only), "shm") {
			names = append(names, "shm")
		}
	}
	l.Job.Transports = names
	return nil
}

// addInterfaces returns the action of a list for one kind of transport. Its mark is ^ if it excludes.
func (l *Line) addInterfaces(scope allow.Scope, mark string) func(string) error {
	return func(value string) error {
		rules, err := bootstrap.ParseInterfaces(value)
		switch {
		case err != nil:
			return err
		case l.flagged.Interfaces != nil:
			return errIgnored
		case allow.Parse(l.Job.Interfaces, scope).Restricts():
			return errors.New("give the interfaces to include or those to exclude, not both")
		}
		for _, rule := range rules {
			// Open MPI must be told to keep loopback from other hosts. gorun never uses it for them.
			if block, _ := netip.ParsePrefix(rule); mark == "" || rule != "lo" && rule != "lo0" && !block.Addr().IsLoopback() {
				l.Job.Interfaces = append(l.Job.Interfaces, string(scope)+mark+rule)
			}
		}
		return nil
	}
}

func (l *Line) setPortRange(string) error {
	const lastPort = 65535
	if l.flagged.Ports.High != 0 {
		return errIgnored
	}
	low, lowErr := strconv.ParseUint(cmp.Or(l.valueOf("btl_tcp_port_min_v4"), "1024"), 10, 16)
	count, countErr := strconv.ParseUint(cmp.Or(l.valueOf("btl_tcp_port_range_v4"), "65535"), 10, 32)
	if lowErr != nil || countErr != nil || low == 0 || count == 0 {
		return errors.New("want a lowest port within 1-65535, and a range of 1 or more")
	}
	l.Job.Ports.Low, l.Job.Ports.High = int(low), int(min(low+count-1, lastPort))
	return nil
}

func (l *Line) setPLM(value string) error {
	list := components(value)
	if list.PermitsName("slurm") || !list.PermitsName("ssh") && !list.PermitsName("rsh") {
		return errIgnored
	}
	l.shell.launcher = cmp.Or(l.shell.launcher, "ssh")
	return nil
}

func (l *Line) setShellArguments(value string) (err error) {
	l.shell.args, err = remote.SplitCommand(value)
	return err
}

// unlessSet returns the action of a setting that is the default for a flag.
func unlessSet(field *string, check func(value string) error) func(string) error {
	return func(value string) error {
		if *field != "" {
			return errIgnored
		}
		*field = value
		return check(value)
	}
}

func (l *Line) setDefaultHostfile(path string) error {
	if l.Job.Hosts != "" || l.Job.Hostfile != "" {
		return errIgnored
	}
	l.Job.Hostfile = path
	return nil
}

// setDefaultMapping keeps the modifiers that flags have added.
func (l *Line) setDefaultMapping(value string) error {
	if l.mapping != "" || l.Job.Rankfile != "" {
		return errIgnored
	}
	l.mapping, l.Job.MapBy = value, value+l.Job.MapBy
	return placement.CheckMapping(value)
}

func (l *Line) exportList(value string) error {
	for entry := range strings.SplitSeq(value, cmp.Or(l.valueOf("mca_base_env_list_delimiter"), ";")) {
		if entry == "" {
			continue
		}
		if err := l.exportTo(&l.shared, entry); err != nil {
			return err
		}
	}
	return nil
}
