package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A runner runs a job, and returns its output and how long it took.
type runner func(ctx context.Context, command []string, limit time.Duration) (string, time.Duration, error)

// A trial is a suite that is being measured.
type trial struct {
	suite
	implementations []implementation
	run             runner
	seconds         float64     // the least that a round lasts
	lineFile        string      // for the probe, or "-" for none
	rounds          [][][]round // by workload, and then by implementation
	turns           int
	spent           time.Duration // on those turns
}

func newTrial(s suite, all []implementation, least time.Duration, lineFile string, run runner) *trial {
	t := &trial{suite: s, implementations: all, run: run, seconds: least.Seconds(), lineFile: "-"}
	if s.sweep {
		t.seconds *= 0.3
	}
	// The probe needs both ranks running at once.
	if s.ranks == 2 && runtime.NumCPU() >= 2 && s.workloads[0].kind != start && !s.workloads[0].usesFile() {
		t.lineFile = lineFile
	}
	for range s.workloads {
		t.rounds = append(t.rounds, make([][]round, len(all)))
	}
	return t
}

// takeTurn runs a job of each implementation, in a new order each time.
func (t *trial) takeTurn(ctx context.Context) error {
	began := time.Now()
	err := t.runJobs(ctx, func([]round) bool { return true })
	t.turns, t.spent = t.turns+1, t.spent+time.Since(began)
	return err
}

// finish takes the remaining turns. It then gives whatever has too few rounds at the usual distance some more tries.
func (t *trial) finish(ctx context.Context, turns int, usual distance, fits func(time.Duration) bool) (err error) {
	const tries = 3
	if t.sweep || t.workloads[0].usesFile() {
		turns = (turns + 2) / 3
	}
	goOn := func() bool { return err == nil && fits(t.spent/time.Duration(t.turns)) }
	for t.turns < turns && goOn() {
		err = t.takeTurn(ctx)
	}
	for try := 0; try < tries && t.lineFile != "-" && goOn(); try++ {
		err = t.runJobs(ctx, func(rounds []round) bool { return len(roundsAt(usual, rounds)) < enoughRounds })
	}
	return err
}

// runJobs has each implementation run the workloads of which more rounds are wanted.
func (t *trial) runJobs(ctx context.Context, wanted func(sofar []round) bool) error {
	for _, i := range rand.Perm(len(t.implementations)) {
		var rows []int
		var workloads []workload
		for row, w := range t.workloads {
			if wanted(t.rounds[row][i]) {
				rows, workloads = append(rows, row), append(workloads, w)
			}
		}
		if rows == nil {
			continue
		}
		found, err := t.runJob(ctx, t.implementations[i].command, workloads)
		if err != nil {
			return fmt.Errorf("%s, with %d ranks, on %s: %w", t.name, t.ranks, t.implementations[i].name, err)
		}
		for k, row := range rows {
			t.rounds[row][i] = append(t.rounds[row][i], found[k]...)
		}
	}
	return nil
}

func (t *trial) runJob(ctx context.Context, command []string, workloads []workload) ([][]round, error) {
	memory := "heap"
	if t.alloc {
		memory = "alloc"
	}
	command = append(slices.Clone(command), fmt.Sprint(t.seconds), memory, t.lineFile)
	if workloads[0].kind == start {
		_, took, err := t.run(ctx, command, timeLimit(0))
		return [][]round{{{micro: took.Seconds() * 1e6}}}, err
	}
	for _, w := range workloads {
		command = append(command, w.String())
	}
	output, _, err := t.run(ctx, command, timeLimit(len(workloads)))
	if err != nil {
		return nil, err
	}
	rounds, err := parseRounds(output, workloads)
	if err != nil {
		return nil, fmt.Errorf("%w in:\n%s", err, output)
	}
	return rounds, nil
}

// parseRounds finds each workload's lines among whatever else an MPI prints.
func parseRounds(output string, workloads []workload) (rounds [][]round, err error) {
	found := map[string][]round{}
	for line := range strings.Lines(output) {
		var name string
		var micro float64
		var before, after uint32
		if _, err := fmt.Sscan(line, &name, &micro, &before, &after); err != nil || !(micro > 0) {
			continue
		}
		r := round{micro, mixed}
		if distance(before).like(distance(after)) {
			r.distance = distance(min(before, after))
		}
		found[name] = append(found[name], r)
	}
	for _, w := range workloads {
		if found[w.String()] == nil {
			return nil, fmt.Errorf("no time for %v", w)
		}
		rounds = append(rounds, found[w.String()])
	}
	return rounds, nil
}

// table gives each implementation's median round, or its fastest, of those at one distance.
func (t *trial) table(usual distance, fastest bool) table {
	figures := table{suite: t.suite, turns: t.turns, results: make([]result, len(t.implementations))}
	for _, byImplementation := range t.rounds {
		d := commonDistance(byImplementation, usual)
		figures.distances = append(figures.distances, d)
		for i, rounds := range byImplementation {
			var times []float64
			for _, r := range rounds {
				if d == mixed || d.like(r.distance) {
					times = append(times, r.micro)
				}
			}
			slices.Sort(times)
			micro := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
			if fastest {
				micro = times[0]
			}
			figures.results[i] = result{t.implementations[i].name, append(figures.results[i].times, micro)}
		}
	}
	return figures
}
