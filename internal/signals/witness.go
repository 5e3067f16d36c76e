package signals

import (
	"bufio"
	"errors"
	"os"
	"strconv"
	"syscall"
)

// witnessScript prints the number of each signal that it gets, until its input ends. A signal cuts read short.
const witnessScript = `for n; do trap "echo $n; cut=1" $n; done; echo; while cut=; read -r line || [ "$cut" ]; do :; done`

// A Witness is a process that is placed as a rank is, so whatever signals all the ranks
// signals it too. It is a shell, because what signals gorun by name must miss it. The methods of a nil one do nothing.
type Witness struct {
	// Seen gives the signals that it has had.
	Seen  <-chan syscall.Signal
	pid   int
	input *os.File
}

// StartWitness returns once the witness is ready. It is a child that the caller must reap.
func StartWitness() (*Witness, error) {
	theirInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirInput.Close()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	args := append([]string{"sh", "-c", witnessScript, "witness"}, numbers(ending, jobControl, usual, optional)...)
	pid, err := syscall.ForkExec("/bin/sh", args, &syscall.ProcAttr{
		Files: []uintptr{theirInput.Fd(), theirOutput.Fd(), theirOutput.Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	_ = theirOutput.Close()
	if err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	lines := bufio.NewScanner(output)
	lines.Scan()
	seen := make(chan syscall.Signal, 32)
	w := &Witness{Seen: seen, pid: pid, input: input}
	go func() {
		defer output.Close()
		for lines.Scan() {
			if number, err := strconv.Atoi(lines.Text()); err == nil {
				seen <- syscall.Signal(number)
				w.Poll()
			}
		}
	}()
	return w, nil
}

// Poll has the witness tell of a signal that came just before it began to read, which a shell keeps until the read ends.
func (w *Witness) Poll() {
	if w != nil {
		_, _ = w.input.WriteString("\n")
	}
}

// Close makes the witness exit.
func (w *Witness) Close() {
	if w != nil {
		_ = w.input.Close()
	}
}

func numbers(lists ...string) (words []string) {
	for _, sig := range named(lists...) {
		words = append(words, strconv.Itoa(int(sig)))
	}
	return words
}
