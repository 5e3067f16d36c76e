package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// timeLimit bounds a job of so many workloads. It is for a job that hangs, and not for a slow machine.
func timeLimit(workloads int) time.Duration {
	return time.Minute + time.Duration(workloads)*time.Second
}

// A sandbox runs each job in a network namespace with loopback alone, so that all implementations find the same host.
// Reno is its congestion control, since gorun would choose that within a host and the peers would not.
type sandbox struct {
	wrapper  []string
	overhead time.Duration // of the wrapper
}

func newSandbox(ctx context.Context) (*sandbox, error) {
	box := &sandbox{wrapper: []string{"unshare", "--net"}}
	if os.Geteuid() != 0 {
		box.wrapper = append(box.wrapper, "--map-root-user")
	}
	const setUp = "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && echo reno >/proc/sys/net/ipv4/tcp_congestion_control"
	box.wrapper = append(box.wrapper, "sh", "-c", setUp+` && exec "$@"`, "sh")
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
