package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// timeLimit bounds a job of so many workloads. It is for a job that hangs, and not for a slow machine.
func timeLimit(workloads int) time.Duration {
	return 5*time.Minute + time.Duration(workloads)*5*time.Second
}

// A sandbox runs each job in a network namespace with loopback alone, so that all implementations find the same host.
type sandbox struct {
	wrapper  []string
	overhead time.Duration // of the wrapper
}

func newSandbox(ctx context.Context) (*sandbox, error) {
	box := &sandbox{wrapper: []string{"unshare", "--net"}}
	if os.Geteuid() != 0 {
		box.wrapper = append(box.wrapper, "--map-root-user")
	}
	box.wrapper = append(box.wrapper, "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`, "sh")
	var overheads []time.Duration
	for range 5 {
		_, took, err := box.run(ctx, []string{"true"}, timeLimit(0))
		if err != nil {
			return nil, fmt.Errorf("%w\nJobs need Linux, unshare and ip, and root or user namespaces", err)
		}
		overheads = append(overheads, took)
	}
	box.overhead = slices.Min(overheads)
	return box, nil
}

func (box *sandbox) run(ctx context.Context, command []string, limit time.Duration) (string, time.Duration, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("still running after %v", limit))
	defer cancel()
	cmd := exec.CommandContext(ctx, box.wrapper[0], slices.Concat(box.wrapper[1:], command)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 15*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that a launcher ends its ranks
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began) - box.overhead
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, &stderr)
	}
	return stdout.String(), took, nil
}

// A result is one implementation's microseconds per operation, for each of a suite's workloads.
type result struct {
	name  string
	times []float64
}

// measureInTurns has the implementations take turns, in a new order each time.
// It returns the time that pick makes of each one's turns.
func (box *sandbox) measureInTurns(ctx context.Context, s suite, all []implementation, turns int, pick func([]float64) float64) ([]result, error) {
	jobs := make([][][]float64, len(all))
	for range turns {
		for _, i := range rand.Perm(len(all)) {
			times, err := box.measure(ctx, all[i], s.workloads)
			if err != nil {
				return nil, err
			}
			jobs[i] = append(jobs[i], times)
		}
	}
	results := make([]result, len(all))
	for i, impl := range all {
		results[i].name = impl.name
		for w := range s.workloads {
			var times []float64
			for _, job := range jobs[i] {
				times = append(times, job[w])
			}
			results[i].times = append(results[i].times, pick(times))
		}
	}
	return results, nil
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (box *sandbox) measure(ctx context.Context, impl implementation, workloads []workload) ([]float64, error) {
	if workloads[0].kind == start {
		_, took, err := box.run(ctx, impl.command, timeLimit(0))
		return []float64{took.Seconds() * 1e6}, err
	}
	command := slices.Clone(impl.command)
	for _, w := range workloads {
		command = append(command, w.String())
	}
	output, _, err := box.run(ctx, command, timeLimit(len(workloads)))
	if err != nil {
		return nil, err
	}
	times, err := parseTimes(output, workloads)
	if err != nil {
		return nil, fmt.Errorf("%s: %w in:\n%s", impl.name, err, output)
	}
	return times, nil
}

// parseTimes finds each workload's line among whatever else an MPI prints.
func parseTimes(output string, workloads []workload) (times []float64, err error) {
	found := map[string]float64{}
	for line := range strings.Lines(output) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if micro, err := strconv.ParseFloat(number, 64); err == nil && micro > 0 {
			found[name] = micro
		}
	}
	for _, w := range workloads {
		micro, ok := found[w.String()]
		if !ok {
			return nil, fmt.Errorf("no time for %v", w)
		}
		times = append(times, micro)
	}
	return times, nil
}
