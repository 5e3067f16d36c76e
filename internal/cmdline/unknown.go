package cmdline

import (
	"fmt"
	"slices"
	"strings"
)

// unknown returns the error for a flag that no table has. It names the nearest that one does have.
func (l *Line) unknown(typed, name string) error {
	letters := strings.TrimRight(name, "0123456789")
	if f, known := find(letters, l.commonFlags, l.rareFlags, l.spellings); known && f.value != "" {
		return fmt.Errorf("unknown flag %s; the nearest is -%s %s (%s)", typed, letters, name[len(letters):], plain(f.help))
	}
	nearest, advice, least := "", "", 1+len(letters)/3
	for _, f := range slices.Concat(l.commonFlags(), l.rareFlags(), l.spellings()) {
		for candidate := range strings.FieldsSeq(f.names) {
			if d := distance(strings.ToLower(letters), candidate); d < least {
				nearest, advice, least = candidate, "", d
				if f.set == nil {
					advice = ", which is " + plain(f.help)
				}
			}
		}
	}
	if nearest == "" {
		return fmt.Errorf("unknown flag %s; -help-all lists them all", typed)
	}
	return fmt.Errorf("unknown flag %s; the nearest is -%s%s", typed, nearest, advice)
}

// distance counts the edits from what was typed to a name. An abbreviation, which getopt would take, counts as one.
func distance(typed, name string) int {
	if len(typed) > 3 && len(typed) < len(name) && strings.HasPrefix(name, typed) {
		return 1
	}
	var twoBack, oneBack []int
	for i := range len(typed) + 1 {
		row := make([]int, len(name)+1)
		for j := range row {
			if i == 0 || j == 0 {
				row[j] = i + j
				continue
			}
			row[j] = min(oneBack[j], row[j-1], oneBack[j-1]) + 1
			if typed[i-1] == name[j-1] {
				row[j] = oneBack[j-1]
			} else if i > 1 && j > 1 && typed[i-1] == name[j-2] && typed[i-2] == name[j-1] {
				row[j] = min(row[j], twoBack[j-2]+1)
			}
		}
		twoBack, oneBack = oneBack, row
	}
	return oneBack[len(name)]
}
