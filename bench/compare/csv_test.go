package main

import (
	"encoding/xml"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const saved = `suite,ranks,kind,bytes,target,gorun_us,openmpi_us,ucx_us,mpich_us,openmpi-copy_us,ucx-copy_us,turns,line_ns
sweep-tcp,2,pingpong,16,1.1,10,20,40,,,,2,61
sweep-tcp,2,pingpong,1,1.1,0.125,1,0.5,,,,2,mixed
sweep-tcp,2,stream,1000,1.1,1,2,4,,,,2,61
sweep-tcp,2,stream,4000,1.1,2,1,4,,,,2,61
rma,2,put,8,1,3,4,2,5,,,3,300
sweep-coll,3,barrier,0,1.1,1,2,3,,4,1.25,1,
sweep-coll,5,barrier,0,1.1,4,5,6,,2,3,1,
`

func TestSavedFiguresComeBackTheSame(t *testing.T) {
	tables, err := parseCSV(saved)
	require.NoError(t, err)
	require.Len(t, tables, 4)
	assert.Equal(t, []float64{0.75}, tables[1].ratios(), "the suite keeps its baseline")
	assert.Equal(t, saved, formatCSV(tables))
}

func TestTheProjectsOwnFiguresCanBeReadBack(t *testing.T) {
	text, err := os.ReadFile("../../docs/figures.csv")
	require.NoError(t, err)
	tables, err := parseCSV(string(text))
	require.NoError(t, err)
	assert.Equal(t, string(text), formatCSV(tables))
}

func TestABadCSVIsExplained(t *testing.T) {
	for rows, want := range map[string]string{
		"":                         "want what -csv saves",
		"shm,2":                    "wrong number of fields",
		"<b>,2,ring,8,1,1,1,1,1":   `row 2: "<b>" is not one of the suites`,
		"shm,0,ring,8,1,1,1,1,1":   "not a number of ranks",
		"shm,2,ring,0,1,1,1,1,1":   "want 1 bytes to",
		"shm,2,ring,8,1,,1,1,1":    "not a time in microseconds for gorun",
		"shm,2,ring,8,1,1,1,NaN,1": "not a time in microseconds for ucx",
		"rma,2,put,8,1,1,,1,1":     "no time to compare",
		"shm,2,ring,8,1,1,1,,\nshm,2,ring,9,1,1,,1,": "row 3: want times for the same peers",
	} {
		_, err := parseCSV("suite,ranks,kind,bytes,target,gorun_us,openmpi_us,ucx_us,mpich_us\n" + rows)
		require.ErrorContains(t, err, want)
	}
	for row, want := range map[string]string{"x,": "not a number of turns", "1,-5": "not a cache line's time"} {
		_, err := parseCSV(csvHeader + "\nshm,2,ring,8,1,1,1,,,,," + row)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzWhatIsReadCanBePrintedAndDrawn(f *testing.F) {
	f.Add(saved)
	f.Fuzz(func(t *testing.T, text string) {
		tables, _ := parseCSV(text)
		for _, read := range tables {
			read.print(io.Discard)
			require.NotRegexp(t, "NaN|Inf", markdown(summaryRows([]table{read})))
			for _, p := range read.plots() {
				require.NoError(t, xml.Unmarshal([]byte(p.svg()), new(struct{})))
				require.NotRegexp(t, "NaN|Inf", p.svg())
			}
		}
	})
}
