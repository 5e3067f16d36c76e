package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The layout, in pixels. The lines are above and the ratio below, and their names to the right.
const (
	width, height         = 780, 560
	left, right           = 70, 660
	top, bottom           = 78, 356
	ratioTop, ratioBottom = 396, 500
	nameHeight            = 19
)

// style paints its own background, so that a plot is legible even where the page's theme is not the system's.
// An implementation's class is its name. The hues are Okabe and Ito's, and the dashes tell the peers apart without them.
const style = `<style>
svg{color:#1f2328;font:15px Helvetica,Arial,sans-serif}text{fill:currentColor}
path,polyline{fill:none;stroke:currentColor;stroke-linejoin:round}polyline{stroke-width:1.7}
.page{fill:#fff}.grid{color:#e3e7eb}.note{color:#59636e}
.gorun{color:#0072b2;font-weight:bold}.gorun polyline{stroke-width:3.4;stroke-linecap:round}
.openmpi{color:#c85400}.ucx{color:#00875f;stroke-dasharray:7 3}.mpich{color:#b4558c;stroke-dasharray:2 2.5}
@media(prefers-color-scheme:dark){svg{color:#e6edf3}.page{fill:#0d1117}.grid{color:#2a313a}.note{color:#9ba5b0}
.gorun{color:#56b4e9}.openmpi{color:#e69f00}.ucx{color:#2dbd92}.mpich{color:#d98fb8}}
</style>`

var labels = map[string]string{
	"gorun": "gorun", "openmpi": "Open MPI", "ucx": "UCX", "mpich": "MPICH", "openmpi-copy": "Open MPI, copying", "ucx-copy": "UCX, copying",
	"gorun-float32": "gorun, float32",
}

// A canvas is SVG over one axis of sizes.
type canvas struct {
	strings.Builder
	x     axis
	sizes []float64
}

func (p plot) svg() string {
	c := &canvas{x: axis{p.sizes[0], p.sizes[len(p.sizes)-1], left, right}, sizes: p.sizes}
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, width, height)
	fmt.Fprintf(c, "\n<title>%s</title>\n%s\n", p.title, style)
	fmt.Fprintf(c, `<rect class="page" width="%d" height="%d" rx="8"/>`, width, height)
	fmt.Fprintf(c, `<text x="%d" y="34" font-size="21" font-weight="bold">%s</text>`, left, p.title)
	c.note(left, 59, "start", p.caption)

	var values []float64
	for _, l := range p.lines {
		values = append(values, l.values...)
	}
	y := axis{slices.Min(values) / 1.6, slices.Max(values) * 1.6, bottom, top}
	c.grid(y)
	heights := nameHeights(p.lines, y)
	for i, l := range slices.Backward(p.lines) { // gorun on top
		c.line(l, y, heights[i])
	}

	c.note(left, ratioTop-11, "start", "gorun ÷ the best peer at each size")
	y = axis{min(slices.Min(p.ratios), 0.5) / 1.1, max(slices.Max(p.ratios), 2) * 1.1, ratioBottom, ratioTop}
	c.grid(y)
	fmt.Fprintf(c, `<path class="note" d="M%d %.1fH%d"/>`, left, y.pixel(1), right)
	fmt.Fprintf(c, `<g class="gorun">%s</g>`, c.polyline(p.ratios, y))
	c.note(right+22, y.pixel(1)+5, "start", "best peer")

	for _, tick := range c.x.ticks(4, 1) {
		c.note(c.x.pixel(tick), ratioBottom+21, "middle", sizeLabel(tick))
	}
	c.note((left+right)/2, ratioBottom+45, "middle", "message size in bytes")
	return c.String() + "</svg>\n"
}

func (c *canvas) note(x, y float64, anchor, text string) {
	fmt.Fprintf(c, `<text class="note" x="%.0f" y="%.0f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, text)
}

// grid rules a panel, and labels its values.
func (c *canvas) grid(y axis) {
	var rules strings.Builder
	for _, tick := range c.x.ticks(4, 1) {
		fmt.Fprintf(&rules, "M%.1f %gV%g", c.x.pixel(tick), y.from, y.to)
	}
	for _, tick := range y.roundTicks() {
		fmt.Fprintf(&rules, "M%d %.1fH%d", left, y.pixel(tick), right)
		c.note(left-8, y.pixel(tick)+5, "end", numberLabel(tick))
	}
	fmt.Fprintf(c, `<path class="grid" d="%s"/>`+"\n", &rules)
}

func (c *canvas) polyline(values []float64, y axis) string {
	var points []string
	for i, value := range values {
		points = append(points, fmt.Sprintf("%.1f,%.1f", c.x.pixel(c.sizes[i]), y.pixel(value)))
	}
	return `<polyline points="` + strings.Join(points, " ") + `"/>`
}

// line draws an implementation's line, and a thin line from its end to its name.
func (c *canvas) line(l line, y axis, nameAt float64) {
	fmt.Fprintf(c, `<g class="%s">%s<path d="M%d %.1fL%d %.1f"/><text x="%d" y="%.1f">%s</text></g>`+"\n",
		l.name, c.polyline(l.values, y), right+4, l.end(y), right+19, nameAt, right+22, nameAt+5, labels[l.name])
}

func (l line) end(y axis) float64 { return y.pixel(l.values[len(l.values)-1]) }

// nameHeights puts each name level with the end of its line, or as far below as keeps it clear of the others.
func nameHeights(lines []line, y axis) []float64 {
	heights, order := make([]float64, len(lines)), make([]int, len(lines))
	for i, l := range lines {
		heights[i], order[i] = l.end(y), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(heights[a], heights[b]) })
	for k := 1; k < len(order); k++ {
		heights[order[k]] = max(heights[order[k]], heights[order[k-1]]+nameHeight)
	}
	return heights
}
