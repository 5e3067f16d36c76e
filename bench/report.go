package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// A result is one line of the table. Its JSON names are promised.
type result struct {
	Layer     string  `json:"layer"`
	Transport string  `json:"transport,omitempty"`
	Test      string  `json:"test"`
	Bytes     int     `json:"bytes"`
	Median    float64 `json:"median_us"`
	P99       float64 `json:"p99_us"`
	Bandwidth float64 `json:"mb_per_s"`
	Rate      float64 `json:"ops_per_s"`
}

// A report prints a table as results come, or JSON at the end.
type report struct {
	Ranks      int      `json:"ranks"`
	Conditions []string `json:"with"`
	Clock      int64    `json:"clock_ns"`
	Results    []result `json:"results"`

	out  io.Writer
	json bool
}

func newReport(out io.Writer, o options, ranks int) *report {
	r := &report{Ranks: ranks, Conditions: append([]string{}, o.conditions...), Clock: clockCost().Nanoseconds(), out: out, json: o.json}
	if !r.json {
		with := ""
		if len(o.conditions) > 0 {
			with = ", with " + strings.Join(o.conditions, ", ")
		}
		fmt.Fprintf(out, "%d ranks%s. Each latency sample includes %d ns for the clock.\n", ranks, with, r.Clock)
	}
	return r
}

func (r *report) add(next result) {
	r.Results = append(r.Results, next)
	if r.json {
		return
	}
	if n := len(r.Results); n == 1 || r.Results[n-2].Layer != next.Layer {
		title := next.Layer
		if next.Transport != "" {
			title += " on " + next.Transport
		}
		fmt.Fprintf(r.out, "\n%-12s %10s %12s %12s %12s %12s\n", title, "bytes", "median µs", "99% µs", "MB/s", "ops/s")
	}
	fmt.Fprintf(r.out, "%-12s %10d %12.3f %12.3f %12.1f %12.0f\n", next.Test, next.Bytes, next.Median, next.P99, next.Bandwidth, next.Rate)
}

func (r *report) finish() error {
	if !r.json {
		return nil
	}
	encoder := json.NewEncoder(r.out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
