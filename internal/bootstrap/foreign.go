package bootstrap

import (
	"fmt"
	"os"
	"strconv"

	"github.com/gorun-mpi/gorun/internal/pmi"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// refuseForeign returns an error under a launcher that cannot be joined, where
// running alone would silently make N worlds of one.
func refuseForeign() error {
	many := func(name string) bool { n, _ := strconv.Atoi(os.Getenv(name)); return n > 1 }
	var launcher, advice string
	switch {
	case os.Getenv(envOpenMPISize) == "1":
		return nil
	case many(envOpenMPISize):
		launcher, advice = "Open MPI's mpirun", "use gorun, which takes the same -np, -host and -hostfile"
	case os.Getenv(pmi.EnvSize) == "1":
		return nil
	case slurm.StepTasks() > 1:
		launcher, advice = "srun without PMI", "use srun --mpi=pmi2, or gorun within salloc or sbatch"
	case many(pmi.EnvSize):
		launcher, advice = "a PMI launcher that passes no PMI_FD", "use gorun, or MPICH's mpiexec without -pmi-port"
	case os.Getenv("PMIX_RANK") != "" && slurm.StepTasks() == 0:
		launcher, advice = "a PMIx launcher", "use gorun"
	case many("WORLD_SIZE") && os.Getenv("RANK") != "" && os.Getenv("MASTER_ADDR") != "":
		launcher, advice = "torchrun or its like", "set GORUN_RANK=$RANK, GORUN_SIZE=$WORLD_SIZE, GORUN_SEED=$MASTER_ADDR:PORT with a free port, and GORUN_KEY"
	default:
		return nil
	}
	return fmt.Errorf("this process was started by %s, whose job it cannot join; %s, or set %s=1 to run each process alone", launcher, advice, EnvSize)
}
