package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A plot is a line for each implementation over the size of a message, and below them gorun's ratio to the best peer.
type plot struct {
	title, caption string
	sizes          []float64 // rising
	lines          []line    // gorun's is the first
	ratios         []float64
}

// A line has a value for each of its plot's sizes.
type line struct {
	name   string
	values []float64
}

// writePlots draws latency from a sweep's ping-pongs, and bandwidth from its streams.
func writePlots(folder string, t table) error {
	for name, p := range t.plots() {
		path := filepath.Join(folder, name+"-"+t.transport+".svg")
		if err := os.WriteFile(path, []byte(p.svg()), 0o644); err != nil {
			return err
		}
		fmt.Println("wrote", path)
	}
	return nil
}

// plots returns those that have the two sizes that a line needs, by name.
func (t table) plots() map[string]plot {
	over := map[string]string{"shm": "shared memory", "tcp": "TCP on loopback"}[t.transport]
	latency := t.plot("pingpong", func(_, micro float64) float64 { return micro })
	latency.title, latency.caption = "Latency over "+over, "µs one way, in a ping-pong of two ranks. Lower is better."
	bandwidth := t.plot("stream", func(bytes, micro float64) float64 { return bytes / micro / 1e3 })
	bandwidth.title, bandwidth.caption = "Bandwidth over "+over, "GB/s with 64 messages in flight, or 4 above 64K. Higher is better."
	plots := map[string]plot{}
	for name, p := range map[string]plot{"latency": latency, "bandwidth": bandwidth} {
		if t.sweep && !t.alloc && len(p.sizes) > 0 && p.sizes[0] < p.sizes[len(p.sizes)-1] {
			plots[name] = p
		}
	}
	return plots
}

func (t table) plot(kind string, value func(bytes, micro float64) float64) plot {
	var rows []int
	for i, w := range t.workloads {
		if w.kind == kind {
			rows = append(rows, i)
		}
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(t.workloads[a].bytes, t.workloads[b].bytes) })
	results := atTheirBest(t.results)
	p, ratios := plot{lines: make([]line, len(results))}, t.ratios()
	for _, i := range rows {
		bytes, ours := float64(t.workloads[i].bytes), t.results[0].times[i]
		p.sizes = append(p.sizes, bytes)
		p.ratios = append(p.ratios, value(bytes, ours)/value(bytes, ours/ratios[i]))
		for j, r := range results {
			p.lines[j] = line{r.name, append(p.lines[j].values, value(bytes, r.times[i]))}
		}
	}
	return p
}

// atTheirBest makes one result of a peer's settings, with the best time for each workload.
func atTheirBest(results []result) (best []result) {
	for _, r := range results {
		name := strings.TrimSuffix(r.name, "-copy")
		at := slices.IndexFunc(best, func(b result) bool { return b.name == name })
		if at < 0 {
			best = append(best, result{name, slices.Clone(r.times)})
			continue
		}
		for i, micro := range r.times {
			best[at].times[i] = min(best[at].times[i], micro)
		}
	}
	return best
}
