package remote

import (
	"context"
	"errors"
	"io"
)

// A Task is a command in a Slurm step on this very node, where nothing needs to be found or copied.
type Task struct{ srun *process }

// StartTask runs a command with all that the job has on the node, and with this process's limits.
// It does not wait for Slurm, and calls ended once srun has, or once the task is waited for.
func StartTask(ctx context.Context, node string, command []string, ended func()) (*Task, error) {
	shares, err := askShares(ctx)
	if err != nil {
		return nil, err
	}
	p, err := startProcess(srun(shares, node, append([]string{"--propagate=ALL"}, command...)...), false)
	if err != nil {
		return nil, err
	}
	go func() {
		defer ended()
		_, _ = io.Copy(&p.output, p.reader)
	}()
	return &Task{p}, nil
}

// Output returns the last output of srun, in indented lines that each start with a newline.
func (t *Task) Output() string { return t.srun.output.indented() }

// Wait gives the step a moment to end, and then cancels it. It says why if the step has not ended well.
func (t *Task) Wait() error {
	defer t.srun.close()
	if t.srun.wait(exitTime); t.srun.cmd.ProcessState.Success() {
		return nil
	}
	return errors.New(t.srun.report())
}
