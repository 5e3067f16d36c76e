package cmdline

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

const synopsis = `Usage: gorun -np N [flags] program [args] [: -np M program [args]]...
       gorun info    (this host's transports, devices and limits)

Runs N ranks of a program as one MPI job. Flags take one dash or two.

`

// Usage returns one screen of what most people need.
func Usage() string {
	return synopsis + describe(new(Line).commonFlags()) + `
Examples:
  gorun -np 4 ./hello
  gorun -host a:8,b:8 ./hello    (without -np, each slot gets a rank)
  go run -exec 'gorun -np 4' .
`
}

func fullHelp() string {
	l := new(Line)
	return synopsis + describe(l.commonFlags()) + describe(l.rareFlags()) + `
Without -np, each slot of the hosts or of the batch allocation gets a rank.
After a ":", -np, -host, -hostfile, -x and -wdir apply to that program alone.
After "--" comes the last program, and a ":" is one of its arguments.
SIGUSR1 makes gorun say where each rank stands.

The exit status is that of the first rank to fail (128+signal if it was killed),
2 for bad usage, 124 for a timeout, and 126 or 127 if the program cannot be run.

Flags of other launchers:

` + describe(l.spellings())
}

func describe(flags []flag) string {
	const column = 20
	var text strings.Builder
	for _, f := range flags {
		spelling := "-" + strings.ReplaceAll(f.names, " ", ", -") + " " + f.value
		if len(spelling) > column {
			spelling += "\n" + strings.Repeat(" ", 2+column)
		}
		fmt.Fprintf(&text, "  %-*s %s\n", column, spelling, plain(f.help))
	}
	return text.String()
}

// plain returns a row's help without the marks that the manual needs.
func plain(help string) string { return strings.ReplaceAll(help, "`", "") }

// reply returns the action of a flag that prints a text, and runs no job.
func (l *Line) reply(text func() string) func(string) error {
	return func(value string) error {
		on, err := parseSwitch(value)
		if on {
			l.Reply = text()
		}
		return err
	}
}

// Version returns a line that names this build.
func Version() string {
	release := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		release = info.Main.Version
	}
	return fmt.Sprintf("gorun %s %s %s/%s\n", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
