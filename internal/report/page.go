package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"sync"
)

//go:embed page.html
var pageSource string

// Every program links this package, and should not pay for the template as it starts.
var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageSource)) })

// ProfilePage writes the profile of a job of size ranks as one HTML page, which loads nothing and runs no script.
func ProfilePage(w io.Writer, size int, recordings []Recording) error {
	p := summarize(size, recordings)
	return pageTemplate().Execute(w, struct {
		Profile profile
		Map     heatMap
	}{p, newHeatMap(p)})
}

// A heatMap has a cell for each pair of ranks, or of groups of ranks in a large job.
type heatMap struct {
	Side        int // cells
	PerCell     int // ranks
	Cells       []heatCell
	Ticks       []heatTick
	Least, Most string
}

type heatCell struct {
	Row, Column int
	Lightness   int
	Title       string
}

type heatTick struct {
	Rank int
	At   float64 // percent of the side
}

const (
	mostCells         = 64
	lightest, darkest = 86, 28
)

func newHeatMap(p profile) heatMap {
	m := heatMap{PerCell: max(1, (p.Size+mostCells-1)/mostCells)}
	m.Side = (p.Size + m.PerCell - 1) / m.PerCell
	for cell := 0; cell < m.Side; cell += (m.Side + 15) / 16 {
		m.Ticks = append(m.Ticks, heatTick{cell * m.PerCell, 100 * (float64(cell) + 0.5) / float64(m.Side)})
	}
	sums := map[int]int64{}
	for _, pair := range p.Pairs {
		sums[pair.From/m.PerCell*m.Side+pair.To/m.PerCell] += pair.Bytes
	}
	if len(sums) == 0 {
		return m
	}
	all := slices.Collect(maps.Values(sums))
	least, most := slices.Min(all), slices.Max(all)
	m.Least, m.Most = byteSize(least), byteSize(most)
	for _, index := range slices.Sorted(maps.Keys(sums)) {
		row, column, heat := index/m.Side, index%m.Side, 1.0
		if most > least {
			heat = math.Log(float64(sums[index])/float64(least)) / math.Log(float64(most)/float64(least))
		}
		title := fmt.Sprintf("%s to %s: %s", m.ranksOf(row, p.Size), m.ranksOf(column, p.Size), byteSize(sums[index]))
		m.Cells = append(m.Cells, heatCell{row, column, lightest - int(heat*(lightest-darkest)), title})
	}
	return m
}

func (m heatMap) ranksOf(cell, size int) string {
	var ranks []int
	for rank := cell * m.PerCell; rank < min((cell+1)*m.PerCell, size); rank++ {
		ranks = append(ranks, rank)
	}
	return RankList(ranks)
}
