package main

import (
	"fmt"
	"strings"
)

const helpColumn = 20

func usage() string {
	var text strings.Builder
	text.WriteString(`Usage: gorun -np N [flags] program [args] [: -np M program [args]]...
       gorun info    (this host's transports, devices and limits)

Runs N ranks of a program as one MPI job. Flags take one dash or two.

`)
	for _, f := range new(commandLine).flags() {
		spelling := "-" + strings.Join(f.names, ", -") + " " + f.value
		if len(spelling) > helpColumn {
			spelling += "\n" + strings.Repeat(" ", 2+helpColumn)
		}
		fmt.Fprintf(&text, "  %-*s %s\n", helpColumn, spelling, f.help)
	}
	text.WriteString(`
Without -np, each slot of the hosts or of the batch allocation gets a rank.
After a ":", -np, -x and -wdir apply to that program alone.
SIGUSR1 makes gorun say where each rank stands.
After "--" comes the last program, and a ":" is one of its arguments.

The exit status is that of the first rank to fail (128+signal if it was killed),
2 for bad usage, 124 for a timeout, and 126 or 127 if the program cannot be run.

Examples:
  gorun -np 4 ./hello
  gorun -host a:8,b:8 ./hello
  gorun -np 1 ./server : -np 8 ./worker -fast
  go run -exec 'gorun -np 4' .
`)
	return text.String()
}
