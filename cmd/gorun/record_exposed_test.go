package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProfileNamesTheCallsOnAnExposedWindowAndCountsTheirBytes(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "2", "-profile", profile, "-trace", writeFile(t, "trace", ""), rankPath, "exposed").output()
	text := readFile(t, profile)
	assert.Regexp(t, `(?m)^ExposeWindow +rank/windows.go:\d+ +\S+ +\S+% +2 `, text) // its bytes are the keys, whose length varies
	for call, bytes := range map[string]int{"Window.RLock": 0, "Window.Swap": 16, "Window.Update": 32, "Window.RUnlock": 0} {
		assert.Regexp(t, fmt.Sprintf(`(?m)^%s +rank/windows.go:\d+ +\S+ +\S+%% +2 +\S+ +%d B `, call, bytes), text)
	}
}
