//go:build ctest

package capi

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCAndGoRanksShareCollectives(t *testing.T) {
	inC, inGo := compile(t, "testdata/collective/mixed/rank.c", false), filepath.Join(t.TempDir(), "rank")
	succeed(t, "go", "build", "-C", absolute(t, "."), "-trimpath", "-o", inGo, "testdata/collective/mixed/rank.go")
	output := succeed(t, installed("bin/gorun"), "-np", "2", inC, ":", "-np", "2", inGo)
	assert.Contains(t, output, "2 [6 4] [7 8] [[0] [1 1] [] [3]] []\n")
	assert.Contains(t, output, "3 [6 4] [7 8] [[0] [1 1] [] [3]] [12]\n")
	assert.Regexp(t, "Allgather of 1 (int32|float32), but rank . called Allgather of 1 (int32|float32)", output)
}
