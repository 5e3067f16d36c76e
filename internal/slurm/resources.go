package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func hasPrefix(entry string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

// IsRequest reports whether a NAME=VALUE entry repeats what the job asked for. It
// holds on every node, and srun takes it for an option of the step that it makes.
func IsRequest(entry string) bool {
	return hasPrefix(entry, "SLURM_NTASKS_PER_", "SLURM_CPUS_PER_", "SRUN_CPUS_PER_TASK=", "SLURM_MEM_PER_",
		"SLURM_GPUS=", "SLURM_GPUS_PER_", "SLURM_GPU_BIND=", "SLURM_TRES_")
}

// SuggestsGRES reports whether a NAME=VALUE entry is a sign that the job has generic resources, such as GPUs.
func SuggestsGRES(entry string) bool {
	return hasPrefix(entry, "SLURM_GPUS", "SLURM_JOB_GPUS=", "SLURM_STEP_GPUS=", "SLURM_NTASKS_PER_GPU=", "SLURM_NTASKS_PER_TRES=") ||
		hasPrefix(entry, "SLURM_TRES_PER_TASK=") && strings.Contains(entry, "gres")
}

// Shares say which generic resources a job has on each node. There are none if a step gets those unasked.
//
// A step that names none inherits the job's request. That suits a step of one task on one
// node only if the request was for each node, and not for the job, a task or a socket.
type Shares []share

type share struct {
	list  string   // as Slurm wrote it
	nodes []string // the same, expanded
	gres  string   // what each of them has, as a value of --gres
}

// Options returns those with which srun gives a step all that the job has on the node.
func (s Shares) Options(node string) []string {
	at := slices.IndexFunc(s, func(h share) bool { return slices.Contains(h.nodes, node) })
	if at < 0 {
		return nil
	}
	// Slurm 22.05 refuses a step that asks for more than some other node has, unless that is excluded.
	var unlike []string
	for _, other := range s {
		if other.gres != s[at].gres {
			unlike = append(unlike, other.list)
		}
	}
	if unlike == nil {
		return []string{"--gres=" + s[at].gres}
	}
	return []string{"--gres=" + s[at].gres, "--exclude=" + strings.Join(unlike, ",")}
}

// ParseShares reads the output of scontrol --details show job, which also describes the other jobs of an array.
func ParseShares(description, id string) (shares Shares, err error) {
	_, job, found := strings.Cut("\n"+description, "\nJobId="+id+" ")
	if !found {
		return nil, fmt.Errorf("it does not describe job %s", id)
	}
	job, _, _ = strings.Cut(job, "\nJobId=")

	var perNode, spread, held []string
	for line := range strings.Lines(job) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "TresPerNode":
			perNode = requested(value)
		case "TresPerJob", "TresPerTask", "TresPerSocket":
			spread = append(spread, requested(value)...)
		case "NtasksPerTRES":
			spread = append(spread, "gpu")
		case "Nodes":
			list, _, _ := strings.Cut(value, " ")
			_, gres, _ := strings.Cut(value, " GRES=")
			shares, held = append(shares, share{list: list}), append(held, gres)
		}
	}
	// A node may hold more than was asked for each, but a step may not ask for that.
	var names []string
	for _, request := range spread {
		name := gresName(request)
		if !slices.Contains(names, name) && !slices.ContainsFunc(perNode, func(r string) bool { return gresName(r) == name }) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, nil
	}
	if shares == nil {
		return nil, fmt.Errorf("it lists no nodes of job %s", id)
	}
	for i := range shares {
		gres := slices.Clone(perNode)
		for _, name := range names {
			count, err := countGRES(held[i], name)
			if err != nil {
				return nil, err
			}
			gres = append(gres, fmt.Sprintf("%s:%d", name, count))
		}
		shares[i].gres = strings.Join(gres, ",")
		if shares[i].nodes, err = Expand(shares[i].list); err != nil {
			return nil, err
		}
	}
	return shares, nil
}

// requested returns the generic resources in a list such as cpu=2,gres/gpu:a100=1, as --gres spells them.
func requested(list string) (gres []string) {
	for item := range strings.SplitSeq(list, ",") {
		if hasPrefix(item, "gres:", "gres/") {
			gres = append(gres, strings.ReplaceAll(item[len("gres:"):], "=", ":"))
		}
	}
	return gres
}

func gresName(gres string) string {
	name, _, _ := strings.Cut(gres, ":")
	return name
}

// countGRES adds up every type of one resource in a list such as gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3),nic(CNT:1).
func countGRES(list, name string) (total uint64, err error) {
	for item := range strings.SplitSeq(strings.ReplaceAll(list, "(CNT:", ":"), ",") {
		item, _, _ = strings.Cut(strings.TrimSuffix(item, ")"), "(")
		if gresName(item) != name {
			continue // as is what follows a comma among the indexes
		}
		count, err := strconv.ParseUint(item[strings.LastIndex(item, ":")+1:], 10, 63)
		if err != nil {
			return 0, fmt.Errorf("%q lacks a count", item)
		}
		total += count
	}
	return total, nil
}
