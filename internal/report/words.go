package report

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// RankList writes ascending ranks as "rank 3" or "ranks 0-2, 5", and cuts a long list short.
func RankList(ranks []int) string {
	const mostRuns = 6
	if len(ranks) == 1 {
		return fmt.Sprint("rank ", ranks[0])
	}
	var runs []string
	for i := 0; i < len(ranks); i++ {
		if len(runs) == mostRuns {
			runs = append(runs, fmt.Sprintf("and %d more", len(ranks)-i))
			break
		}
		first := i
		for i+1 < len(ranks) && ranks[i+1] == ranks[i]+1 {
			i++
		}
		if i == first {
			runs = append(runs, fmt.Sprint(ranks[i]))
		} else {
			runs = append(runs, fmt.Sprintf("%d-%d", ranks[first], ranks[i]))
		}
	}
	return "ranks " + strings.Join(runs, ", ")
}

func byteSize(n int64) string {
	const units = "KMGTPE"
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.4g %ciB", size, units[unit])
}

// roughly keeps about three digits of a duration.
func roughly(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// printable keeps a file's name from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}
