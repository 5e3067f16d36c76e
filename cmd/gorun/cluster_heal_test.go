//go:build cluster

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

// elasticCommands returns gorun's arguments in the two pods of deploy/elastic.yaml, with this job's file and program.
func (h healing) elasticCommands() (opener, joiner []string) {
	manifest, err := os.ReadFile(filepath.Join(testbed.Root(), "deploy", "elastic.yaml"))
	require.NoError(h.t, err)
	commands := map[string][]string{}
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		var workload struct {
			Kind string
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Command []string } }
				}
			}
		}
		require.NoError(h.t, yaml.Unmarshal([]byte(document), &workload))
		words := workload.Spec.Template.Spec.Containers[0].Command
		require.Equal(h.t, "gorun", words[0])
		words[slices.Index(words, "/shared/job")] = h.invitation
		commands[workload.Kind] = h.args(words[1 : len(words)-1]...)
	}
	return commands["Job"], commands["Deployment"]
}

// gorunOn runs gorun on another host with no login, as a pod is run.
func gorunOn(t *testing.T, host string, args ...string) *job {
	pid, err := os.ReadFile("/run/hosts/" + host + ".pid")
	require.NoError(t, err)
	return command(t, "nsenter", append([]string{"--target", strings.TrimSpace(string(pid)), "--net", "--uts", "--ipc", "--mount", gorunPath}, args...)...)
}

func TestClusterJobsGrowByTheKubernetesManifestAndOutliveLostHosts(t *testing.T) {
	if !enter(t, testbed.Hosts(5)) {
		return
	}
	lost := fmt.Sprintf("the host has not answered for %v\n", hostTimeout)
	const noLogin = `ip netns exec %s nft 'table inet login { chain in { type filter hook input priority 0; tcp dport 22 reject; }; }'`
	for _, host := range []string{"host2", "host3", "host4"} {
		shell(t, fmt.Sprintf(noLogin, host)).output()
	}
	for doomed, encrypt := range map[string]bool{"host3": false, "host4": true} {
		t.Run(fmt.Sprint("encrypt=", encrypt), func(t *testing.T) {
			h := newHealing(t)
			opener, joiner := h.elasticCommands()
			setting := `encrypt ""`
			if encrypt {
				opener, setting = append([]string{"-encrypt"}, opener...), `encrypt "1"`
			}
			j := watched(t, opener...).start()
			h.awaitInvitation()
			first := gorunOn(t, doomed, joiner...).start()
			first.await("of 8, 4 here, newcomer true, "+setting, 4)
			pids := []int{first.pidOf(4), first.pidOf(7)}

			shell(t, fmt.Sprintf(cutOff, doomed)).output()
			j.awaitError(lost)
			assert.Regexp(t, "ranks 4-7 died: .*"+doomed+".*"+lost, j.stderr.String())
			second := gorunOn(t, "host2", joiner...).start()
			second.await("of 8, 4 here, newcomer true, "+setting, 4)
			assert.Contains(t, second.stdout.String(), "rank 11=11 of 8")
			h.order("end")
			assert.Zero(t, j.wait().status)
			r := second.wait()
			assert.Equal(t, result{0, r.stdout, ""}, r)
			assert.Equal(t, 1, first.wait().status)
			awaitState(t, pids, dead)
		})
	}
	t.Run("respawn", func(t *testing.T) {
		h := newHealing(t)
		j := watched(t, h.args("-respawn", "2", "-host", "host5:2,host1")...).start()
		j.await("of 3,", 3)
		pids, survivor := []int{j.pidOf(0), j.pidOf(1)}, j.pidOf(2)
		shell(t, fmt.Sprintf(cutOff, "host5")).output()
		j.await("of 3, 3 here, newcomer true", 2)
		j.await("of 3, 3 here, newcomer false", 1)
		assert.Equal(t, survivor, j.pidOf(2))
		h.order("end")
		r := j.wait()
		assert.Equal(t, result{0, r.stdout, "gorun: ranks 0-1 died: lost the agent on host5: " + lost +
			"gorun: host1: replacing rank 0\ngorun: host1: replacing rank 1\n"}, r)
		awaitState(t, pids, dead)
	})
}
