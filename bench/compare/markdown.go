package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A page marks where a table goes, and names its suites:
//
//	<!-- workloads: start start32 -->     a row for each workload
//	<!-- end -->
//	<!-- summary: sweep sweep-tcp -->     a row for each suite and number of ranks
//	<!-- end -->
var marker = regexp.MustCompile(`(?m)^<!-- (workloads|summary): (.*) -->\n`)

// fillPage rewrites each marked table of which all suites are among tables, and leaves the rest of the page alone.
func fillPage(page string, tables []table) (string, error) {
	var filled strings.Builder
	for {
		m := marker.FindStringSubmatchIndex(page)
		if m == nil {
			return filled.String() + page, nil
		}
		form, names, rest := page[m[2]:m[3]], strings.Fields(page[m[4]:m[5]]), page[m[1]:]
		end := strings.Index(rest, "<!-- ")
		if end < 0 || !strings.HasPrefix(rest[end:], "<!-- end -->") {
			return "", fmt.Errorf("the %s of %v has no <!-- end -->", form, names)
		}
		named, err := tablesNamed(names, tables)
		if err != nil {
			return "", err
		}
		filled.WriteString(page[:m[1]])
		switch {
		case named == nil:
			filled.WriteString(rest[:end])
		case form == "summary":
			filled.WriteString(markdown(summaryRows(named)))
		default:
			filled.WriteString(markdown(workloadRows(named)))
		}
		page = rest[end:]
	}
}

// tablesNamed returns nil unless every name has a table.
func tablesNamed(names []string, tables []table) (named []table, err error) {
	complete := true
	for _, name := range names {
		if !slices.Contains(suiteNames(), name) {
			return nil, fmt.Errorf("%q is not a suite", name)
		}
		found := slices.DeleteFunc(slices.Clone(tables), func(t table) bool { return t.name != name })
		named, complete = append(named, found...), complete && len(found) > 0
	}
	if !complete {
		return nil, nil
	}
	return named, nil
}

func workloadRows(tables []table) [][]string {
	rows := [][]string{{"workload", "ranks", "gorun, µs", "best peer, µs", "ratio", "target", "line, ns"}}
	for _, t := range tables {
		ranks := ""
		if len(tables) > 1 {
			ranks = strconv.Itoa(t.ranks)
		}
		for i, ratio := range t.ratios() {
			w, best := t.workloads[i], t.best(i)
			rows = append(rows, []string{
				w.label(), ranks, significant(t.results[0].times[i]), significant(best.times[i]) + " " + labels[best.name],
				ratioCell(ratio, w.target), targetCell(w.target), t.distances[i].String(),
			})
		}
	}
	return rows
}

func summaryRows(tables []table) [][]string {
	rows := [][]string{{"suite", "ranks", "turns", "targets met", "worst", "geometric mean", "its target"}}
	for _, t := range tables {
		w, worst := t.worst()
		rows = append(rows, []string{
			"`" + t.name + "`", strconv.Itoa(t.ranks), strconv.Itoa(t.turns),
			fmt.Sprintf("%d of %d", len(t.workloads)-len(t.missedWorkloads()), len(t.workloads)),
			ratioCell(worst, w.target) + ", " + w.label(), ratioCell(t.geometricMean(), t.mean), targetCell(t.mean),
		})
	}
	return rows
}

// markdown leaves out a column that has nothing but its heading.
func markdown(rows [][]string) string {
	for column := range slices.Backward(rows[0]) {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	var text strings.Builder
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return "\n" + text.String() + "\n"
}

func (w workload) label() string {
	switch name := "`" + w.kind + "`"; {
	case w.bytes == 0 || w.kind == "split":
		return name
	case w.bytes%mib == 0:
		return fmt.Sprintf("%s %d MiB", name, w.bytes/mib)
	case w.bytes%kib == 0:
		return fmt.Sprintf("%s %d KiB", name, w.bytes/kib)
	default:
		return fmt.Sprintf("%s %d B", name, w.bytes)
	}
}

// significant keeps three digits, or all those before the point.
func significant(value float64) string {
	decimals := 0
	for limit := 100.0; value < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// ratioCell is in bold above a target that is not 0.
func ratioCell(ratio, target float64) string {
	if target > 0 && ratio > target {
		return fmt.Sprintf("**%.2f**", ratio)
	}
	return fmt.Sprintf("%.2f", ratio)
}

func targetCell(target float64) string {
	if target == 0 {
		return ""
	}
	return strconv.FormatFloat(target, 'f', -1, 64)
}
