package slurm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachTaskGetsItsOwnShareOfTheNodesGPUs(t *testing.T) {
	const perTask = "SLURM_GPUS_PER_TASK="
	for variables, want := range map[string]string{
		perTask + "1":                         "1 3 4 6 1",
		perTask + "a100:1,v100:1":             "1,3 4,6 1,3 4,6 1,3",
		perTask + "3":                         "1,3,4 1,3,4 1,3,4 1,3,4 1,3,4",
		perTask + "4":                         "",
		perTask + "-1":                        "",
		perTask + "1 SLURM_GPU_BIND=none":     "",
		"SLURM_GPUS=8":                        "",
		"SLURM_GPU_BIND=verbose,per_task:2":   "1,3 4,6 1,3 4,6 1,3",
		"SLURM_TRES_BIND=gres/gpu:per_task:1": "1 3 4 6 1",
	} {
		t.Run(variables, func(t *testing.T) {
			for entry := range strings.FieldsSeq("CUDA_VISIBLE_DEVICES=1,3,4,6 " + variables) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			var got []string
			for task := range 5 {
				got = append(got, TaskGPUs(nil, task)...)
			}
			assert.Equal(t, want, strings.ReplaceAll(strings.Join(got, " "), "CUDA_VISIBLE_DEVICES=", ""))
			assert.Empty(t, TaskGPUs([]string{"CUDA_VISIBLE_DEVICES=0"}, 1))
		})
	}
}
