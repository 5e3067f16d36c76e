package slurm

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
)

// TaskGPUs returns the NAME=VALUE entries that srun would give a task under --gpus-per-task, given that this
// process sees all that the job has on the node. Tasks beyond the last share start again at the first.
// A variable that the user's entries set is left alone.
func TaskGPUs(users []string, localTask int) (entries []string) {
	each := gpusPerTask()
	if each < 1 {
		return nil
	}
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"} {
		gpus := strings.Split(os.Getenv(name), ",")
		if len(gpus) <= each || slices.ContainsFunc(users, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			continue
		}
		first := localTask % (len(gpus) / each) * each
		entries = append(entries, name+"="+strings.Join(gpus[first:first+each], ","))
	}
	return entries
}

// gpusPerTask returns the N of --gpu-bind=per_task:N, which --gpus-per-task implies, or 0 for any other binding.
func gpusPerTask() (total int) {
	_, binding, _ := strings.Cut(os.Getenv("SLURM_TRES_BIND"), "gpu:")
	binding, _, _ = strings.Cut(binding, "+")
	if binding = cmp.Or(os.Getenv("SLURM_GPU_BIND"), binding); binding != "" {
		_, count, _ := strings.Cut(binding, "per_task:")
		total, _ = strconv.Atoi(count)
		return total
	}
	for request := range strings.SplitSeq(os.Getenv("SLURM_GPUS_PER_TASK"), ",") { // each is [TYPE:]N
		count, _ := strconv.Atoi(request[strings.LastIndex(request, ":")+1:])
		total += count
	}
	return total
}
