package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A plot is one line for each contender, over the size of a message.
type plot struct {
	title, unit string
	logarithmic bool
	lines       []line
}

type line struct {
	name   string
	points []point // by rising size
}

type point struct{ bytes, value float64 }

// styles take their colours from Okabe and Ito's palette, which the colour-blind can tell apart.
var styles = map[string]struct {
	label, colour string
	width         float64
}{
	"gorun":   {"gorun", "#0072B2", 3},
	"openmpi": {"Open MPI", "#D55E00", 1.5},
	"ucx":     {"Open MPI on UCX", "#009E73", 1.5},
	"mpich":   {"MPICH", "#CC79A7", 1.5},
}

// writePlots draws latency from the suite's ping-pongs, and bandwidth from its streams.
func writePlots(folder string, s suite, results []result) error {
	over := map[string]string{"shm": "shared memory", "tcp": "TCP on loopback"}[s.transport]
	latency := plot{
		title: "Latency over " + over + " (lower is better)", unit: "µs, one way", logarithmic: true,
		lines: lines(s, results, "pingpong", func(_, micro float64) float64 { return micro }),
	}
	bandwidth := plot{
		title: "Bandwidth over " + over + " (higher is better)", unit: "GB/s",
		lines: lines(s, results, "stream", func(bytes, micro float64) float64 { return bytes / micro / 1e3 }),
	}
	for name, p := range map[string]plot{"latency": latency, "bandwidth": bandwidth} {
		if len(p.lines[0].points) == 0 {
			continue
		}
		path := filepath.Join(folder, name+"-"+s.transport+".svg")
		if err := os.WriteFile(path, []byte(p.svg()), 0o644); err != nil {
			return err
		}
		fmt.Println("wrote", path)
	}
	return nil
}

func lines(s suite, results []result, kind string, value func(bytes, micro float64) float64) (all []line) {
	for _, r := range results {
		l := line{name: r.name}
		for i, w := range s.workloads {
			if w.kind == kind {
				l.points = append(l.points, point{float64(w.bytes), value(float64(w.bytes), r.times[i])})
			}
		}
		slices.SortFunc(l.points, func(a, b point) int { return cmp.Compare(a.bytes, b.bytes) })
		all = append(all, l)
	}
	return all
}

// An axis runs from its first tick to its last.
type axis struct {
	ticks       []float64
	logarithmic bool
	from, to    float64 // in pixels
}

func (a axis) pixel(value float64) float64 {
	low, high := a.ticks[0], a.ticks[len(a.ticks)-1]
	if a.logarithmic {
		low, high, value = math.Log(low), math.Log(high), math.Log(value)
	}
	return a.from + (a.to-a.from)*(value-low)/(high-low)
}

// powerTicks are two or more powers of base that span low to high.
func powerTicks(base, low, high float64) []float64 {
	exponent := math.Floor(math.Log(low)/math.Log(base) + 1e-9)
	ticks := []float64{math.Pow(base, exponent)}
	for len(ticks) < 2 || ticks[len(ticks)-1] < high {
		ticks = append(ticks, math.Pow(base, exponent+float64(len(ticks))))
	}
	return ticks
}

// evenTicks go from 0 to high or beyond, in at most eight round steps.
func evenTicks(high float64) []float64 {
	decade := math.Pow(10, math.Floor(math.Log10(high/8)))
	step := 10 * decade
	for _, factor := range []float64{5, 2, 1} {
		if 8*factor*decade >= high {
			step = factor * decade
		}
	}
	ticks := []float64{0}
	for ticks[len(ticks)-1] < high {
		ticks = append(ticks, step*float64(len(ticks)))
	}
	return ticks
}

const width, height, left, right, top, bottom = 760, 420, 70, 730, 50, 360

func (p plot) axes() (x, y axis) {
	var sizes, values []float64
	for _, l := range p.lines {
		for _, at := range l.points {
			sizes, values = append(sizes, at.bytes), append(values, at.value)
		}
	}
	x = axis{powerTicks(4, slices.Min(sizes), slices.Max(sizes)), true, left, right}
	y = axis{evenTicks(slices.Max(values)), p.logarithmic, bottom, top}
	if p.logarithmic {
		y.ticks = powerTicks(10, slices.Min(values), slices.Max(values))
	}
	return x, y
}

func sizeLabel(bytes float64) string {
	switch {
	case bytes >= mib:
		return fmt.Sprint(bytes/mib, "M")
	case bytes >= kib:
		return fmt.Sprint(bytes/kib, "K")
	}
	return fmt.Sprint(bytes)
}

func (p plot) svg() string {
	var svg strings.Builder
	draw := func(format string, values ...any) { fmt.Fprintf(&svg, format+"\n", values...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#222">`, width, height)
	draw(`<title>%s</title>`, p.title)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="%d" y="30" font-size="17" font-weight="bold">%s</text>`, left, p.title)
	draw(`<text x="%d" y="%d" text-anchor="middle">message size, bytes</text>`, (left+right)/2, bottom+44)
	draw(`<text transform="translate(20 %d) rotate(-90)" text-anchor="middle">%s</text>`, (top+bottom)/2, p.unit)

	x, y := p.axes()
	for _, tick := range x.ticks {
		draw(`<path d="M%.1f %dV%d" stroke="#eee"/>`, x.pixel(tick), top, bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle">%s</text>`, x.pixel(tick), bottom+20, sizeLabel(tick))
	}
	for _, tick := range y.ticks {
		draw(`<path d="M%d %.1fH%d" stroke="#ddd"/>`, left, y.pixel(tick), right)
		draw(`<text x="%d" y="%.1f" text-anchor="end">%s</text>`, left-8, y.pixel(tick)+4, strconv.FormatFloat(tick, 'f', -1, 32))
	}
	// Both kinds of plot rise to the right, which leaves the top left for the key.
	draw(`<rect x="%d" y="%d" width="176" height="%d" fill="white" stroke="#ddd"/>`, left+10, top+10, 20*len(p.lines)+10)
	for i, l := range slices.Backward(p.lines) { // gorun on top
		style, row := styles[l.name], top+25+20*i
		var points []string
		for _, at := range l.points {
			points = append(points, fmt.Sprintf("%.1f,%.1f", x.pixel(at.bytes), y.pixel(at.value)))
			draw(`<circle cx="%.1f" cy="%.1f" r="%g" fill="%s"/>`, x.pixel(at.bytes), y.pixel(at.value), 1+style.width*0.75, style.colour)
		}
		draw(`<polyline points="%s" fill="none" stroke="%s" stroke-width="%g" stroke-linejoin="round"/>`, strings.Join(points, " "), style.colour, style.width)
		draw(`<path d="M%d %dh26" stroke="%s" stroke-width="%g"/>`, left+20, row, style.colour, style.width)
		draw(`<text x="%d" y="%d">%s</text>`, left+54, row+4, style.label)
	}
	draw(`</svg>`)
	return svg.String()
}
