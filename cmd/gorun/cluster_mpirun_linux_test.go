//go:build cluster && !portable

package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestClusterLinesOfJobScriptsRunAsUnderTheirLaunchers(t *testing.T) {
	if twoCores(t); !enter(t, testbed.Hosts(2)) {
		return
	}
	f := newScriptFolder(t)
	shell(t, "taskset -pc "+f.cpus["0-1"]+" $(cat /run/hosts/host2.pid)").output()
	require.NoError(t, os.WriteFile("prog", []byte(`#!/bin/sh
		echo $GORUN_RANK $(hostname) $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status) $(env | grep "^$SHOW=")
		exec $RANK ring 8 >/dev/null`), 0o755))
	for _, c := range scriptLines {
		var want []string
		for rank, place := range strings.Fields(c.ranks) {
			host, bound, _ := strings.Cut(place, ":")
			line := strings.TrimSpace(fmt.Sprintln(rank, f.hosts[host], f.cpus[cmp.Or(bound, "0-1")], c.variable))
			if strings.HasPrefix(c.line, "-l ") {
				line = fmt.Sprintf("[%d] %s", rank, line)
			}
			want = append(want, line)
		}
		j := f.gorun(t, c.line)
		name, _, _ := strings.Cut(c.variable, "=")
		j.Env = append(j.Env, "SHOW="+name)
		r := j.run()
		assert.Zero(t, r.status, c.line)
		assert.Regexp(t, "^"+c.says+"$", r.stderr, c.line)
		assert.ElementsMatch(t, want, lines(r.stdout), c.line)
	}
}
