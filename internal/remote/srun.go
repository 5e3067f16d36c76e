package remote

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// srunInputs would place or bind the agent's step as the job's own tasks, or alter its output.
var srunInputs = []string{
	"SLURM_DISTRIBUTION=", "SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_EXACT=", "SLURM_EXCLUSIVE=", "SLURM_HOSTFILE=",
	"SLURM_LABELIO=", "SLURM_PTY_", "SLURM_STD", "SRUN_INPUT=", "SRUN_OUTPUT=", "SRUN_ERROR=",
}

// Srun starts steps of one task, each with all that the Slurm job has on its host.
// The limits of those tasks are left to Slurm, where the site chooses which to pass on.
func Srun() Shell {
	var once sync.Once
	var shares slurm.Shares
	var err error
	step := func(ctx context.Context, h hosts.Host) (*exec.Cmd, error) {
		if once.Do(func() { shares, err = askShares(ctx) }); err != nil {
			return nil, err
		}
		return srun(shares, h.Name, "/bin/sh", "-c", script()), nil
	}
	return Shell{command: step, fileLimit: func() string { return "" }}
}

// srun makes a step of one task on a node. Further options may precede the task's command in args.
func srun(shares slurm.Shares, node string, args ...string) *exec.Cmd {
	cmd := exec.Command("srun", slices.Concat(shares.Options(node), []string{
		"--nodes=1", "--ntasks=1", "--nodelist=" + node, "--job-name=gorun",
		"--overlap", "--cpu-bind=none", "--mpi=none", "--unbuffered", "--export=ALL",
	}, args)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slurm.IsRequest(entry) || slices.ContainsFunc(srunInputs, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return cmd
}

// askShares asks Slurm's controller only in a job that shows signs of GPUs or the like.
func askShares(ctx context.Context) (slurm.Shares, error) {
	if !slices.ContainsFunc(os.Environ(), slurm.SuggestsGRES) {
		return nil, nil
	}
	var said tailBuffer
	id := os.Getenv("SLURM_JOB_ID")
	cmd := exec.CommandContext(ctx, "scontrol", "--details", "show", "job", id)
	cmd.Stderr = &said
	var shares slurm.Shares
	description, err := cmd.Output()
	if err == nil {
		shares, err = slurm.ParseShares(string(description), id)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot learn from scontrol which GPUs the job has on each node: %w%s", err, said.indented())
	}
	return shares, nil
}
