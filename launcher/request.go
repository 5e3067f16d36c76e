package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/placement"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// request reads all that says where the job's ranks run.
func (j Job) request() (r placement.Request, err error) {
	r = placement.Request{PerHost: j.RanksPerHost, MaxRanks: bootstrap.MaxSize}
	if r.Policy, r.Rankfile, err = j.policy(); err != nil {
		return r, err
	}
	file, err := readHostfile(j.Hostfile, nil)
	if err != nil {
		return r, err
	}
	ranks, namesHosts := 0, j.Hosts != "" || file != nil || r.Rankfile != nil
	for _, p := range j.Programs {
		program := placement.Program{Name: p.Args[0], Ranks: p.Ranks}
		if p.Hosts == "" && p.Hostfile == "" {
			ranks += p.Ranks
		} else if program.Hosts, err = readHostfile(p.Hostfile, file); err == nil {
			program.Hosts, err = chooseHosts(p.Hosts, program.Hosts, p.Ranks)
		}
		if err != nil {
			return r, err
		}
		r.Programs, namesHosts = append(r.Programs, program), namesHosts || program.Hosts != nil
	}
	switch {
	case j.Join != "" && namesHosts:
		err = errJoinNamesHosts
	case j.Join != "":
	case j.Hosts != "" || file != nil:
		r.Hosts, err = chooseHosts(j.Hosts, file, ranks)
	case os.Getenv(bootstrap.EnvControl) == "" && !slurm.OneOfManyTasks():
		// One of many ranks or tasks has no claim to the whole allocation.
		r.Hosts, err = hosts.Allocation()
		r.Allocated = true
	}
	return r, err
}

var errJoinNamesHosts = errors.New("-join runs its ranks here; in place of naming hosts, run gorun -join on each")

func (j Job) policy() (policy placement.Policy, file *placement.Rankfile, err error) {
	if j.BindToCores {
		j.BindTo = cmp.Or(j.BindTo, "core")
	}
	policy, err = placement.ParsePolicy(j.MapBy, j.RankBy, j.BindTo)
	switch path := cmp.Or(j.Rankfile, policy.Rankfile); {
	case err != nil, path == "":
	case j.Rankfile != "" && policy.Rankfile != "":
		err = errors.New("give -rankfile or -map-by rankfile, not both")
	default:
		file, err = placement.ReadRankfile(path)
	}
	return policy, file, err
}

func readHostfile(path string, otherwise []hosts.Entry) ([]hosts.Entry, error) {
	if path == "" {
		return otherwise, nil
	}
	return hosts.ReadFile(path)
}

// chooseHosts applies the value of -host, if any, to a hostfile's list, if any.
func chooseHosts(text string, file []hosts.Entry, ranks int) ([]hosts.Entry, error) {
	if text == "" {
		return file, nil
	}
	list, err := hosts.ParseList(text)
	if err == nil && file != nil {
		list, err = hosts.Filter(file, list, ranks)
	} else {
		for i := range list {
			list[i].Bare = false // only in a file does Open MPI take a bare name for all the host's cores
		}
	}
	if err != nil {
		return nil, fmt.Errorf("-host: %w", err)
	}
	return list, nil
}
