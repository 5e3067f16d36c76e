package hosts

import (
	"fmt"
	"os"
	"strings"

	"github.com/gorun-mpi/gorun/internal/slurm"
)

// Allocation returns the hosts that a batch system has granted, or none.
func Allocation() ([]Entry, error) {
	if list, err := SlurmAllocation(); list != nil || err != nil {
		return list, err
	}
	for _, name := range []string{"PBS_NODEFILE", "PE_HOSTFILE"} {
		if path := os.Getenv(name); path != "" {
			list, err := ReadFile(path)
			return list, inVariable(name, err)
		}
	}
	if pairs := strings.Fields(os.Getenv("LSB_MCPU_HOSTS")); len(pairs) > 0 {
		var items []string
		for ; len(pairs) > 0; pairs = pairs[min(2, len(pairs)):] {
			items = append(items, strings.Join(pairs[:min(2, len(pairs))], " "))
		}
		list, err := ParseList(strings.Join(items, ","))
		return list, inVariable("LSB_MCPU_HOSTS", err)
	}
	return nil, nil
}

// SlurmAllocation returns the nodes of this process's Slurm job, with a slot for each task, or none.
func SlurmAllocation() ([]Entry, error) {
	const nodes, tasks = "SLURM_JOB_NODELIST", "SLURM_TASKS_PER_NODE"
	if os.Getenv(nodes) == "" {
		return nil, nil
	}
	names, err := slurm.Expand(os.Getenv(nodes))
	if err != nil {
		return nil, inVariable(nodes, err)
	}
	source := tasks
	// Within a step, as in the shell of srun --pty, the tasks are that step's alone. They
	// stand for the job's if there are several, and they are on all of its nodes.
	if step := slurm.StepTasks(); os.Getenv(tasks) == "" || step == 1 || step > 1 && os.Getenv("SLURM_STEP_NODELIST") != os.Getenv(nodes) {
		source = "SLURM_JOB_CPUS_PER_NODE"
	}
	counts, err := slurm.Counts(os.Getenv(source))
	if err != nil {
		return nil, inVariable(source, err)
	}
	if len(counts) != len(names) {
		return nil, fmt.Errorf("%s has %d counts for the %d nodes of %s", source, len(counts), len(names), nodes)
	}
	list := make([]Entry, len(names))
	for i, name := range names {
		list[i] = Entry{Host: Host{Name: name}, Slots: counts[i]}
		if err := list[i].Check(); err != nil {
			return nil, inVariable(nodes, err)
		}
	}
	return list, nil
}

func inVariable(variable string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	return nil
}
