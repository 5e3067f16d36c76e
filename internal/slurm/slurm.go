// Package slurm reads what Slurm puts in the environment.
package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// MaxNodes is the most names that a list may stand for.
const MaxNodes = 1 << 17

// lastStep is the highest id of a step that srun made. Those above it are a
// batch script's, an interactive shell's and the like.
const lastStep = 0xfffffff0

// StepTasks returns the size of the srun step that this process is in, or 0 if
// it is in none. A batch script has SLURM_PROCID and SLURM_NTASKS too, so those
// show nothing.
func StepTasks() int {
	step, err := strconv.ParseUint(os.Getenv("SLURM_STEP_ID"), 10, 32)
	if err != nil || step > lastStep {
		return 0
	}
	tasks, _ := strconv.Atoi(os.Getenv("SLURM_STEP_NUM_TASKS"))
	return max(tasks, 1)
}

// OneOfManyTasks reports whether this process is in a step whose other tasks run the same as its own.
// That is not so in the shell of srun --pty, where the others end at once for lack of input.
func OneOfManyTasks() bool {
	if StepTasks() <= 1 {
		return false
	}
	// A step that is made in such a shell inherits the variable, but not a terminal.
	stat, _ := os.ReadFile("/proc/" + cmp.Or(os.Getenv("SLURM_TASK_PID"), "0") + "/stat")
	return os.Getenv("SLURM_PTY_PORT") == "" || cmp.Or(os.Getenv("SLURM_PROCID"), "0") != "0" || lacksTerminal(string(stat))
}

// lacksTerminal reads "pid (name) state parent group session terminal ...".
func lacksTerminal(stat string) bool {
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	return len(fields) > 4 && fields[4] == "0"
}

// ScriptNode returns this node's name if this process is in a job's script or salloc's shell there, and in no step of srun's.
func ScriptNode() string {
	if os.Getenv("SLURM_JOB_ID") == "" || StepTasks() > 0 {
		return ""
	}
	return os.Getenv("SLURMD_NODENAME")
}

// Split cuts a list at the commas that are outside brackets.
func Split(list string) []string {
	var items []string
	start, inside := 0, false
	for i, c := range list {
		switch {
		case c == '[' || c == ']':
			inside = c == '['
		case c == ',' && !inside:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

// Expand returns the names in a list such as a,n[01-03,7],rack[0-1]_blade[0-3].
func Expand(list string) ([]string, error) {
	var all []string
	for _, pattern := range Split(list) {
		names, err := expand(pattern, MaxNodes-len(all))
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", pattern, err)
		}
		all = append(all, names...)
	}
	return all, nil
}

var errTooMany = fmt.Errorf("a list may name %d hosts at most", MaxNodes)

func expand(pattern string, limit int) ([]string, error) {
	names := []string{""}
	for {
		text, rest, opens := strings.Cut(pattern, "[")
		ranges, rest, closes := strings.Cut(rest, "]")
		if opens != closes || strings.Contains(text, "]") {
			return nil, errors.New("its brackets do not pair up")
		}
		numbers := []string{""}
		if opens {
			var err error
			if numbers, err = expandRanges(ranges); err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > limit {
			return nil, errTooMany
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(text)+len(number) > maxName {
					return nil, fmt.Errorf("a name may have %d characters at most", maxName)
				}
				longer = append(longer, name+text+number)
			}
		}
		if names, pattern = longer, rest; pattern == "" {
			return names, nil
		}
	}
}

const maxName = 512

// expandRanges reads 01-03,7. The first number of a range fixes the width.
func expandRanges(ranges string) (numbers []string, err error) {
	for span := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 32)
		high, highErr := strconv.ParseUint(last, 10, 32)
		if lowErr != nil || highErr != nil || low > high || len(first) > 10 {
			return nil, fmt.Errorf("%q is not a number or a rising range", span)
		}
		if uint64(len(numbers))+high-low >= MaxNodes {
			return nil, errTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return numbers, nil
}

// Counts reads a count for each node: 2(x3),1 is 2, 2, 2, 1.
func Counts(text string) (counts []int, err error) {
	for item := range strings.SplitSeq(text, ",") {
		number, repeat, repeats := strings.Cut(item, "(x")
		if !repeats {
			repeat = "1)"
		}
		repeat, closed := strings.CutSuffix(repeat, ")")
		count, countErr := strconv.ParseUint(number, 10, 20)
		times, timesErr := strconv.ParseUint(repeat, 10, 20)
		if !closed || countErr != nil || timesErr != nil {
			return nil, fmt.Errorf("%q is not of the form 2 or 2(x3)", item)
		}
		if len(counts)+int(times) > MaxNodes {
			return nil, errTooMany
		}
		for range times {
			counts = append(counts, int(count))
		}
	}
	return counts, nil
}
