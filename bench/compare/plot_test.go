package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlotsHaveRisingSizesAndTheRatioOfTheirOwnUnit(t *testing.T) {
	tables, err := parseCSV(saved)
	require.NoError(t, err)
	plots := tables[0].plots()
	assert.Equal(t, []float64{1, 16}, plots["latency"].sizes)
	assert.Equal(t, line{"gorun", []float64{0.125, 10}}, plots["latency"].lines[0])
	assert.Equal(t, []float64{0.25, 0.5}, plots["latency"].ratios)
	assert.Equal(t, line{"openmpi", []float64{0.5, 4}}, plots["bandwidth"].lines[1])
	assert.Equal(t, []float64{2, 0.5}, plots["bandwidth"].ratios)
	assert.Empty(t, tables[2].plots())
}

func TestRedrawnPlotsAreWellFormedAndSpanTheirData(t *testing.T) {
	folder := t.TempDir()
	o := options{redraw: filepath.Join(folder, "saved.csv"), plots: filepath.Join(folder, "new")}
	require.NoError(t, os.WriteFile(o.redraw, []byte(saved), 0o644))
	require.NoError(t, o.redrawSaved())
	assert.FileExists(t, filepath.Join(o.plots, "bandwidth-tcp.svg"))
	text, err := os.ReadFile(filepath.Join(o.plots, "latency-tcp.svg"))
	require.NoError(t, err)
	var svg struct {
		Names []string `xml:"g>text"`
		Lines []struct {
			Points string `xml:"points,attr"`
		} `xml:"g>polyline"`
	}
	require.NoError(t, xml.Unmarshal(text, &svg))
	require.Equal(t, []string{"UCX", "Open MPI", "gorun"}, svg.Names)
	assert.Equal(t, "70.0,336.5 660.0,154.9", svg.Lines[2].Points)
}

func TestTicksThinOutAsAnAxisGrows(t *testing.T) {
	assert.Equal(t, []float64{0.5, 1, 2}, axis{0.4, 2.2, 100, 0}.roundTicks())
	assert.Equal(t, []float64{1, 3, 10, 30}, axis{1, 30, 100, 0}.roundTicks())
	assert.Equal(t, []float64{1, 10, 100, 1000}, axis{1, 1000, 100, 0}.roundTicks())
}

func TestNamesOfLinesThatEndTogetherDoNotOverlap(t *testing.T) {
	lines := []line{{"gorun", []float64{1}}, {"ucx", []float64{10}}, {"mpich", []float64{10}}}
	assert.Equal(t, []float64{100, 0, nameHeight}, nameHeights(lines, axis{1, 10, 100, 0}))
}

func TestAPeerIsDrawnWithItsBetterSetting(t *testing.T) {
	results := []result{{"gorun", []float64{1, 1}}, {"ucx", []float64{2, 5}}, {"ucx-copy", []float64{3, 4}}}
	assert.Equal(t, []result{{"gorun", []float64{1, 1}}, {"ucx", []float64{2, 4}}}, atTheirBest(results))
	assert.Equal(t, []float64{2, 5}, results[1].times)
}
