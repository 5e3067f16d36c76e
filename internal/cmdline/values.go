package cmdline

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// into returns a flag's action that parses its value into a field.
func into[T any](field *T, parse func(value string) (T, error)) func(string) error {
	return func(value string) (err error) {
		*field, err = parse(value)
		return err
	}
}

func parseRanks(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, errors.New("want a number of ranks, 1 or more")
	}
	return n, nil
}

func parseDirectory(value string) (string, error) {
	if value == "" {
		return "", errors.New("want a directory")
	}
	return value, nil
}

func parseTransports(value string) (names []string, err error) {
	if names = bootstrap.SplitList(value); len(names) == 0 {
		return nil, errors.New("want a list such as shm,tcp")
	}
	return names, nil
}

func parseFile(value string) (string, error) {
	if value == "" || value[0] == '-' {
		return "", errors.New("want a file's name; for the standard output, /dev/stdout")
	}
	if isProgram(value) { // Hydra's -profile and Intel's -trace take no value, so the program comes next
		return "", errors.New("that is a program, and it would be overwritten; give the name of a file to write")
	}
	return value, nil
}

// isProgram reports whether a name is that of a script or a binary. On some file systems every file is executable.
func isProgram(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [4]byte
	_, _ = file.Read(start[:]) // what is left at zero matches nothing
	return string(start[:2]) == "#!" || string(start[:]) == "\x7fELF" || string(start[1:]) == "\xfa\xed\xfe"
}

func parseCommand(value string) ([]string, error) {
	if strings.HasPrefix(value, "-") { // MVAPICH's -rsh takes no value
		return nil, errors.New(`want a command such as "ssh -p 2222"`)
	}
	return remote.SplitCommand(value)
}

func parseInvitation(value string) (string, error) {
	if value == "" || value[0] == '-' {
		return "", errors.New("want a file's name")
	}
	return value, nil
}

func parseSwitch(value string) (on bool, err error) {
	if on, err = strconv.ParseBool(value); err != nil {
		return false, errors.New("want true or false")
	}
	return on, nil
}

// parseDuration takes a bare number as seconds, as mpirun's --timeout does.
func parseDuration(value string) (d time.Duration, err error) {
	if strings.Trim(value, "0123456789.") == "" {
		value += "s"
	}
	if d, err = time.ParseDuration(value); err != nil || d < 0 {
		return 0, errors.New("want a duration such as 90s, 5m or 2h")
	}
	return d, nil
}
