package cmdline

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func manual(t *testing.T, page string) string {
	text, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	return string(text)
}

func names(tables ...[]flag) (all []string) {
	for _, f := range slices.Concat(tables...) {
		all = append(all, strings.Fields(f.names)...)
	}
	return all
}

func TestHelpFitsOneScreen(t *testing.T) {
	l, err := Parse([]string{"-h"})
	require.NoError(t, err)
	assert.Contains(t, l.Reply, "-help-all")
	assert.Less(t, strings.Count(l.Reply, "\n"), 24)
	for line := range strings.Lines(l.Reply) {
		assert.LessOrEqual(t, len(line), 80, line)
	}
}

func TestFullHelpListsEveryFlagOnce(t *testing.T) {
	l, err := Parse([]string{"-help-all"})
	require.NoError(t, err)
	seen := map[string]bool{}
	for _, name := range names(l.commonFlags(), l.rareFlags(), l.spellings()) {
		assert.Regexp(t, ` -`+regexp.QuoteMeta(name)+`[ ,]`, l.Reply)
		assert.False(t, seen[name], "two rows have -%s", name)
		seen[name] = true
	}
}

func TestManualListsEveryFlagOfOurOwn(t *testing.T) {
	l, page := new(Line), manual(t, "gorun.md")
	for _, name := range names(l.commonFlags(), l.rareFlags()) {
		assert.True(t, strings.Contains(page, "`-"+name+" ") || strings.Contains(page, "`-"+name+"`"), "docs/gorun.md lacks -%s", name)
	}
}

func TestManualHasTheTablesOfSpellingsAndSettings(t *testing.T) {
	l, page := new(Line), manual(t, "mpirun.md")+"\n"
	for _, c := range []struct {
		heading, dash string
		rows          []flag
	}{{"flag", "-", l.spellings()}, {"setting", "", l.settings()}} {
		table := "| " + c.heading + " | what gorun does |\n| --- | --- |\n"
		for _, f := range c.rows {
			spelling := strings.TrimSpace(c.dash + strings.ReplaceAll(f.names, " ", "`, `"+c.dash) + " " + f.value)
			table += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(spelling, "|", `\|`), f.help)
			assert.Equal(t, f.set == nil, strings.HasPrefix(f.help, "refused: "), f.names)
		}
		if !strings.Contains(page, table+"\n") {
			t.Errorf("docs/mpirun.md should have this table:\n%s", table)
		}
	}
}
