package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProfileNamesTheCallsOnBlocksAndCountsTheirBytes(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "2", "-profile", profile, "-trace", writeFile(t, "trace", ""), rankPath, "blocks").output()
	text := readFile(t, profile)
	for call, bytes := range map[string]int{"NewHalo": 0, "Halo.Start": 32, "Issend": 16, "IsendBlock": 16, "IrecvBlock": 0, "SendBlock": 16, "RecvBlock": 16} {
		assert.Regexp(t, fmt.Sprintf(`(?m)^%s +rank/blocks.go:\d+ +\S+ +\S+%% +2 +\S+ +%d B `, call, bytes), text)
	}
}
