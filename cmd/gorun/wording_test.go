package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestErrorsNameTypesThatOnlyTheOtherRankHasUsed(t *testing.T) {
	t.Parallel()
	const wrongType = ", tag 0: rank 0 sent 2 main.particle, but the buffer is of main.cell;"
	for scene, want := range map[string][]string{
		"Recv":      {"gorun: rank 1 failed: Recv from any source" + wrongType},
		"Irecv":     {"gorun: rank 1 failed: Irecv from 0" + wrongType},
		"late":      {"rank 1 failed: Recv from 0" + wrongType},
		"RecvValue": {"rank 0 sent 2 main.particle, not a value"},
		"namesake":  {"rank 0 sent 2 main.particle, but the buffer's main.particle has other fields"},
		"Bcast":     {"rank 0 called Bcast of 2 main.particle with root 0", "rank 1 called Bcast of 2 main.cell with root 0"},
		"NewWindow": {"rank 0 called NewWindow of main.particle", "rank 1 called NewWindow of main.cell"},
		"unread":    {"1 message was never received: 2 main.particle from 0, tag 0"},
	} {
		r := gorun(t, "-np", "2", rankPath, "mistyped", scene).run()
		for _, text := range want {
			assert.Contains(t, r.stderr, text, scene)
		}
	}
}

func TestStallReportNamesATypeThatOnlyTheSenderHasUsed(t *testing.T) {
	t.Parallel()
	j := gorun(t, "-stall", "100ms", "-np", "2", rankPath, "mistyped", "stall").start()
	j.awaitError("rank 1 holds 2 main.particle from rank 0 with tag 0")
}

func TestRecoveryLoopShowsAnOrdinaryErrorAndEnds(t *testing.T) {
	t.Parallel()
	const cause = "open /no/such/input: no such file or directory"
	r := gorun(t, "-np", "3", rankPath, "missing").run()
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, cause)

	r = gorun(t, "-survive", "-np", "3", rankPath, "missing").run()
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "rank 2 failed: "+cause)
	assert.Equal(t, 3, strings.Count(r.stderr, " failed: "), r.stderr)
}
