package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A saved run has a row for each workload. A peer that did not run has an empty cell, and so has a probe.
//
//	suite,ranks,kind,bytes,target,gorun_us,openmpi_us,ucx_us,mpich_us,openmpi-copy_us,ucx-copy_us,turns,line_ns
//	sweep-tcp,2,pingpong,8,1.1,2.51,2.93,2.8,,,,3,61
var (
	timeColumns = []string{"gorun", "openmpi", "ucx", "mpich", "openmpi-copy", "ucx-copy"}
	csvHeader   = "suite,ranks,kind,bytes,target," + strings.Join(timeColumns, "_us,") + "_us,turns,line_ns"
)

// The columns of a row. One that ends after MPICH's time is read too.
const (
	firstTime, shortRow = 5, 9
	turnsCell, lineCell = 11, 12
	wholeRow            = 13
)

func formatCSV(tables []table) string {
	var text strings.Builder
	text.WriteString(csvHeader + "\n")
	for _, t := range tables {
		for i, w := range t.workloads {
			cells := make([]string, len(timeColumns))
			for _, r := range t.results {
				cells[slices.Index(timeColumns, r.name)] = strconv.FormatFloat(r.times[i], 'g', 6, 64)
			}
			fmt.Fprintf(&text, "%s,%d,%s,%d,%g,%s,%d,%v\n",
				t.name, t.ranks, w.kind, w.bytes, w.target, strings.Join(cells, ","), t.turns, t.distances[i])
		}
	}
	return text.String()
}

func parseCSV(text string) (tables []table, err error) {
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadAll()
	if err != nil {
		return nil, err
	}
	header := strings.Split(csvHeader, ",")
	if len(rows) < 2 || !slices.Equal(rows[0], header) && !slices.Equal(rows[0], header[:shortRow]) {
		return nil, fmt.Errorf("want what -csv saves: the line %s, and then figures", csvHeader)
	}
	for i, cells := range rows[1:] {
		row, err := parseRow(append(cells, make([]string, wholeRow-len(cells))...))
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i+2, err)
		}
		if at := slices.IndexFunc(tables, func(t table) bool { return t.name == row.name && t.ranks == row.ranks }); at < 0 {
			tables = append(tables, row)
		} else if !tables[at].extend(row) {
			return nil, fmt.Errorf("row %d: want times for the same peers as in the other rows of %s", i+2, row.name)
		}
	}
	return tables, nil
}

// parseRow returns a table of one workload.
func parseRow(cells []string) (t table, err error) {
	named := suitesNamed(cells[0], false)
	if len(named) == 0 {
		return t, fmt.Errorf("%q is not one of the suites %s", cells[0], strings.Join(suiteNames(), ", "))
	}
	t.suite = named[0]
	if t.ranks, err = strconv.Atoi(cells[1]); err != nil || t.ranks < 1 {
		return t, fmt.Errorf("%q is not a number of ranks", cells[1])
	}
	hasTarget := cells[4] != "0"
	name := cells[2] + ":" + cells[3]
	if hasTarget {
		name += "=" + cells[4]
	}
	w, err := parseWorkload(name)
	if err != nil {
		return t, err
	}
	if !hasTarget {
		w.target = 0
	}
	if t.turns, err = strconv.Atoi(cmp.Or(cells[turnsCell], "0")); err != nil {
		return t, fmt.Errorf("%q is not a number of turns", cells[turnsCell])
	}
	d, err := parseDistance(cells[lineCell])
	if err != nil {
		return t, err
	}
	t.workloads, t.distances = []workload{w}, []distance{d}
	hasBaseline := false
	for i, cell := range cells[firstTime:turnsCell] {
		if cell == "" && i > 0 {
			continue
		}
		micro, err := strconv.ParseFloat(cell, 64)
		if err != nil || !(1e-6 <= micro && micro <= 1e12) {
			return t, fmt.Errorf("%q is not a time in microseconds for %s", cell, timeColumns[i])
		}
		t.results = append(t.results, result{timeColumns[i], []float64{micro}})
		hasBaseline = hasBaseline || i > 0 && (t.baseline == "" || t.baseline == timeColumns[i])
	}
	if !hasBaseline {
		return t, errors.New("there is no time to compare gorun's with")
	}
	return t, nil
}

// extend adds the workloads of more, if it has the same implementations.
func (t *table) extend(more table) bool {
	if !slices.EqualFunc(t.results, more.results, func(a, b result) bool { return a.name == b.name }) {
		return false
	}
	t.workloads, t.distances = append(t.workloads, more.workloads...), append(t.distances, more.distances...)
	for i, r := range more.results {
		t.results[i].times = append(t.results[i].times, r.times...)
	}
	return true
}
