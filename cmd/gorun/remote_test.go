package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRemoteRanksTakeAfterGorunOrAWarningSaysWhyNot(t *testing.T) {
	dir := t.TempDir()
	j := shell(t, `umask 027; ulimit -S -n 200; ulimit -S -s 4000; ulimit -S -t 9999
		$GORUN -rsh "$RSH" -iface 127.0.0.1 -host a sh -c 'echo $(umask; ulimit -n; ulimit -s; ulimit -t; pwd) $ZE_AFFINITY_MASK $HIP_VISIBLE_DEVICES'`)
	// The directory goes once gorun has begun to log in, and so perhaps before it knows its name.
	j.Dir = dir
	j.Env = append(j.Env, "ZE_AFFINITY_MASK=1", "HIP_VISIBLE_DEVICES=1", "RSH="+fakeShell(t, fmt.Sprintf("umask 0; ulimit -S -n 100; ulimit -t 5000; rmdir %q", dir)))
	r := j.run()
	assert.Equal(t, result{0, "0027 200 4000 5000 /\n", r.stderr}, r)
	assert.Regexp(t, `^gorun: a: cannot enter the working directory .* start from /; .*\ngorun: a: .* ulimit -t, .*\n$`, r.stderr)
}
