package cores

import (
	"math"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

const (
	unifiedMount = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
	legacyMounts = "31 24 0:27 /docker/a /cg/cpuset rw - cgroup cgroup rw,cpuset\n" +
		"32 24 0:28 /docker/a /cg/my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
)

func system(cgroup, mountinfo string, files ...string) fstest.MapFS {
	root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(cgroup)}, "proc/self/mountinfo": {Data: []byte(mountinfo)}}
	for i := 0; i < len(files); i += 2 {
		root[files[i]] = &fstest.MapFile{Data: []byte(files[i+1] + "\n")}
	}
	return root
}

func TestQuotaIsTheTightestOnThePathToTheRoot(t *testing.T) {
	assert.InDelta(t, 1.5, quota(system("0::/a/b/c\n", unifiedMount,
		"sys/fs/cgroup/a/b/c/cpu.max", "max 100000",
		"sys/fs/cgroup/a/b/cpu.max", "400000 100000",
		"sys/fs/cgroup/a/cpu.max", "75000 50000")), 0)
}

func TestQuotaIsFoundInAContainersPartOfAVersion1Tree(t *testing.T) {
	assert.InDelta(t, 0.5, quota(system("3:cpuset:/docker/a\n2:cpu,cpuacct:/docker/a/job\n0::/\n", unifiedMount+legacyMounts,
		"cg/my cpu/job/cpu.cfs_quota_us", "-1", "cg/my cpu/job/cpu.cfs_period_us", "100000",
		"cg/my cpu/cpu.cfs_quota_us", "50000", "cg/my cpu/cpu.cfs_period_us", "100000")), 0)
}

func TestWhatCannotBeReadSetsNoQuota(t *testing.T) {
	for _, root := range []fstest.MapFS{
		{},
		system("0::/\n", unifiedMount),
		system("2:cpu:/docker/ab\n", legacyMounts, "cg/my cpu/cpu.cfs_quota_us", "1", "cg/my cpu/cpu.cfs_period_us", "1"),
	} {
		assert.True(t, math.IsInf(quota(root), 1))
	}
}

func TestShareAndThrottlingFollowTheTighterLimit(t *testing.T) {
	for _, c := range []struct {
		quota        float64
		ranks, share int
		throttled    bool
	}{
		{math.Inf(1), 3, 5, false},
		{math.Inf(1), 32, 0, false},
		{16, 32, 0, false},
		{7.5, 2, 4, false},
		{7.5, 8, 1, true},
	} {
		budget := Budget{CPUs: firstCPUs(16), Quota: c.quota}
		assert.Equal(t, c.share, budget.Share(c.ranks), c)
		assert.Equal(t, c.throttled, budget.Throttles(c.ranks), c)
	}
}

func FuzzQuota(f *testing.F) {
	f.Add("0::/../a\n", unifiedMount, "1 2")
	f.Add("2:cpu:\n", legacyMounts, "max")
	f.Fuzz(func(t *testing.T, cgroup, mountinfo, limit string) {
		assert.Positive(t, quota(system(cgroup, mountinfo, "sys/fs/cgroup/cpu.max", limit)))
	})
}
