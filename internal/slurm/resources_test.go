package slurm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The first job is another of the same array.
const description = `JobId=71 ArrayJobId=7 ArrayTaskId=0 JobName=a
     Nodes=n1 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:3)
   TresPerJob=gres:gpu:1

JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=a
   NumNodes=4 NumCPUs=8 NumTasks=8 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
   JOB_GRES=gpu:7
     Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:4),nic(CNT:2)
     Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0),nic:1
     Nodes=n4 CPU_IDs=0 Mem=0 GRES=
`

func TestStepAsksForAllThatItsNodeHas(t *testing.T) {
	for request, want := range map[string]string{
		"TresPerJob=gres:gpu:7":                            "--gres=gpu:3 --exclude=n3,n4",
		"TresPerTask=cpu=2,gres/gpu:a100=1":                "--gres=gpu:3 --exclude=n3,n4",
		"TresPerSocket=gres/gpu:1\nNtasksPerTRES=2":        "--gres=gpu:3 --exclude=n3,n4",
		"TresPerJob=gres/gpu:7\nTresPerNode=gres/nic:ib:1": "--gres=nic:ib:1,gpu:3 --exclude=n3,n4",
		"TresPerJob=gres/gpu:8\nTresPerNode=gres/gpu:2":    "",
		"TresPerTask=gres/nic=1":                           "--gres=nic:2 --exclude=n3,n4",
		"TresPerTask=cpu=2":                                "",
	} {
		shares, err := ParseShares(description+request, "7")
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(shares.Options("n2"), " "), request)
	}
	shares, err := ParseShares(description+"TresPerJob=gres:gpu:7", "7")
	require.NoError(t, err)
	assert.Equal(t, []string{"--gres=gpu:0", "--exclude=n[1-2],n3"}, shares.Options("n4"))
}

func TestDescriptionThatCannotBeReadIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"JobId=70 ":                       "does not describe job 7",
		"JobId=7 \nTresPerJob=gres:gpu:1": "no nodes",
		"JobId=7 \nTresPerJob=gres:gpu:1\nNodes=a GRES=gpu(IDX:0)": "lacks a count",
	} {
		_, err := ParseShares(text, "7")
		assert.ErrorContains(t, err, want)
	}
}

func FuzzStepNamesItsResourcesOnEveryListedNode(f *testing.F) {
	f.Add(description + "TresPerJob=gres:gpu:7")
	f.Fuzz(func(t *testing.T, text string) {
		shares, _ := ParseShares(text, "7")
		for _, share := range shares {
			assert.Regexp(t, `(?s)^--gres=.*:\d+$`, shares.Options(share.nodes[0])[0])
		}
	})
}
