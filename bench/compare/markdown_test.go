package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const page = `Text.
<!-- workloads: rma -->
stale
<!-- end -->
<!-- summary: sweep-coll -->
<!-- end -->
<!-- workloads: rma shm -->
kept
<!-- end -->
`

func TestMarkedTablesAreRewrittenIfAllTheirSuitesHaveRun(t *testing.T) {
	tables, err := parseCSV(saved)
	require.NoError(t, err)
	filled, err := fillPage(page, tables)
	require.NoError(t, err)
	assert.Equal(t, "Text.\n<!-- workloads: rma -->\n\n"+
		"| workload | gorun, µs | best peer, µs | ratio | target | line, ns |\n| --- | --- | --- | --- | --- | --- |\n"+
		"| `put` 8 B | 3.00 | 4.00 Open MPI | 0.75 | 1 | 300 |\n"+
		"\n<!-- end -->\n<!-- summary: sweep-coll -->\n\n"+
		"| suite | ranks | turns | targets met | worst | geometric mean |\n| --- | --- | --- | --- | --- | --- |\n"+
		"| `sweep-coll` | 3 | 1 | 1 of 1 | 0.80, `barrier` | 0.80 |\n"+
		"| `sweep-coll` | 5 | 1 | 0 of 1 | **2.00**, `barrier` | 2.00 |\n"+
		"\n<!-- end -->\n<!-- workloads: rma shm -->\nkept\n<!-- end -->\n", filled)
}

func TestABadMarkerIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"<!-- summary: fast -->\n<!-- end -->\n":                           `"fast" is not a suite`,
		"<!-- summary: shm -->\ntext\n<!-- summary: tcp -->\n<!-- end -->": "has no <!-- end -->",
	} {
		_, err := fillPage(text, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestEverySuiteHasItsPlaceInTheDocs(t *testing.T) {
	text, err := os.ReadFile("../../docs/performance.md")
	require.NoError(t, err)
	_, err = fillPage(string(text), nil)
	require.NoError(t, err)
	for _, name := range suiteNames() {
		assert.Regexp(t, `<!-- (workloads|summary):.* `+name+` `, string(text))
	}
}

func TestASuiteThatRunsAloneReplacesOnlyItsOwnFigures(t *testing.T) {
	folder := t.TempDir()
	o := options{csv: filepath.Join(folder, "saved.csv"), page: filepath.Join(folder, "page.md"), plots: folder}
	require.NoError(t, os.WriteFile(o.csv, []byte(saved), 0o644))
	require.NoError(t, os.WriteFile(o.page, []byte(page), 0o644))
	again, err := parseCSV(csvHeader + "\nsweep-coll,7,ring,8,1.1,1,2,,,,,1,")
	require.NoError(t, err)
	out, err := o.openOutput()
	require.NoError(t, err)
	require.NoError(t, out.add(again[0]))

	tables, err := readCSV(o.csv)
	require.NoError(t, err)
	require.Len(t, tables, 3)
	assert.Equal(t, again[0], tables[2])
	text, err := os.ReadFile(o.page)
	require.NoError(t, err)
	assert.Regexp(t, "(?s)`put` 8 B.*`sweep-coll` \\| 7 ", string(text))
}

func FuzzFillingAPageTwiceChangesNothingMore(f *testing.F) {
	f.Add(page)
	tables, err := parseCSV(saved)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		if once, err := fillPage(text, tables); err == nil {
			twice, err := fillPage(once, tables)
			require.NoError(t, err)
			require.Equal(t, once, twice)
		}
	})
}
