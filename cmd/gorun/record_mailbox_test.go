package main

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProfileNamesQuiesceAndTheCallsOfAMailbox(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "2", "-profile", profile, "-trace", writeFile(t, "trace", ""), rankPath, "mailbox").output()
	text := readFile(t, profile)
	for call, sites := range map[string]int{"NewMailbox": 1, "Mailbox.Post": 2, "Mailbox.Quiesce": 1, "Quiesce": 1, "Mailbox.Free": 1} {
		row := regexp.MustCompile(fmt.Sprintf(`(?m)^%s +rank/mailbox.go:\d+ +\S+ +\S+%% +2 `, call))
		assert.Len(t, row.FindAllString(text, -1), sites, "%s in\n%s", call, text)
	}
	assert.Regexp(t, `(?m)^Mailbox.Post .* 16 B `, text)
}
