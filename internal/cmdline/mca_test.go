package cmdline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSettingsMakeTheSameJobAsOurFlags(t *testing.T) {
	allocate(t, "", "")
	t.Setenv("PASSED", "on")
	for theirs, ours := range map[string]string{
		"-mca btl tcp,self,sm":                "-transports self,shm,tcp",
		"--gmca btl vader,sm,openib":          "-transports rdma,shm",
		"--mca btl openib,tcp,vader,self":     "-transports ^ud",
		"--mca btl openib,tcp,self":           "-transports ^ud,shm",
		"--mca btl ^vader,openib":             "-transports ^shm",
		"--mca btl ^tcp":                      "-transports ^tcp,ud",
		"--mca btl ^openib --mca pml ob1":     "-transports ^rdma",
		"--mca pml ^ucx --mca btl ^openib":    "-transports ^rdma",
		"--mca btl sm --mca btl tcp":          "-transports tcp",
		"--mca btl_tcp_if_include eth0,ib0":   "-iface ip:eth0,ip:ib0",
		"--mca btl_tcp_if_exclude lo,docker0": "-iface ip:^docker0",
		"--mca btl_tcp_if_exclude 127.0.0.1/8,10.0.0.0/8 --mca btl_openib_if_include mlx5_0:1": "-iface ip:^10.0.0.0/8,rdma:mlx5_0:1",
		"--mca btl_tcp_if_exclude lo":                                           "",
		"--mca btl_tcp_port_range_v4 100 --mca btl_tcp_port_min_v4 50000":       "-ports 50000-50099",
		"--mca btl_tcp_port_min_v4 50000":                                       "-ports 50000-65535",
		"--mca btl_tcp_port_range_v4 10":                                        "-ports 1024-1033",
		"--prtemca plm_ssh_args '-p 2222'":                                      "-rsh 'ssh -p 2222'",
		"--mca plm_rsh_args -q --mca plm_rsh_agent 'nosuchshell : env -i'":      "-rsh 'env -i -q'",
		"--mca plm ^slurm":                                                      "-rsh ssh",
		"--mca mca_base_env_list 'A=1;PASSED;'":                                 "-x A=1 -x PASSED",
		"--mca mca_base_env_list A=1;2+B=3 --mca mca_base_env_list_delimiter +": "-x A=1;2 -x B=3",
		"--mca rmaps_base_mapping_policy node -nolocal":                         "-map-by node:NOLOCAL",
		"--prtemca hwloc_default_binding_policy core":                           "-bind core",
		"--mca rmaps_base_ranking_policy node":                                  "-rank-by node",
		"--mca orte_default_hostfile f":                                         "-hostfile f",
		"--mca ess_base_forward_signals SIGUSR1":                                "-forward-signals SIGUSR1",
		"--mca orte_tag_output 1":                                               "-tag-output",
	} {
		assertSame(t, ours+" a", theirs+" a")
	}
}

func TestSettingThatWouldNotCountInOpenMPIOrLosesToOurFlagIsIgnored(t *testing.T) {
	for _, c := range []struct{ ours, theirs string }{
		{"", "--mca btl ^openib"},
		{"", "--mca btl ^uct"},
		{"", "--mca pml ucx --mca btl ^vader,tcp,openib,uct"},
		{"", "--mca btl self --mca pml ^ob1"},
		{"", "--mca pml ob1"},
		{"", "--mca oob_tcp_if_include eth0"},
		{"", "--mca btl ''"},
		{"-transports ud", "--mca btl tcp"},
		{"-iface eth0", "--mca btl_tcp_if_include eth1"},
		{"-ports 1-9", "--mca btl_tcp_port_min_v4 50000"},
		{"-bind none", "--mca hwloc_base_binding_policy core"},
		{"-bynode", "--mca rmaps_base_mapping_policy core"},
		{"-host b", "--mca orte_default_hostfile f"},
		{"-rsh rsh", "--mca plm_rsh_agent env"},
	} {
		l := accepted(t, c.theirs+" "+c.ours+" a")
		assert.Equal(t, accepted(t, c.ours+" a").Job, l.Job, c.theirs)
		require.Len(t, l.Warnings, 1, c.theirs)
		assert.Contains(t, l.Warnings[0], "ignoring", c.theirs)
	}
}

func TestArgumentsForSSHAloneLeaveSlurmToSrun(t *testing.T) {
	allocate(t, "n[1-2]", "2")
	l := accepted(t, "--mca plm_rsh_args -q a")
	assert.Nil(t, l.Job.RemoteShell)
	assert.Len(t, l.Warnings, 1)
	assertSame(t, "-rsh 'ssh -q' a", "--mca plm_rsh_args -q --mca plm rsh a")
	assertSame(t, "a", "-launcher slurm a")
}

func TestBadSettingIsNamed(t *testing.T) {
	assertRefused(t, map[string]string{
		"--mca btl tpc,self a":                                    "--mca btl tpc,self: gorun has no transport like tpc",
		"--mca btl tcp,^sm a":                                     "a ^ stands at the start",
		"--mca btl_tcp_if_include 10.0/8 a":                       "nor a block",
		"--mca btl_tcp_port_min_v4 70000 a":                       "within 1-65535",
		"--mca btl_tcp_port_range_v4 0 a":                         "a range of 1 or more",
		"--mca mca_base_env_list =1 a":                            "NAME=VALUE",
		"--mca btl_tcp_if_include a --mca btl_tcp_if_exclude b a": "not both",
	})
}
