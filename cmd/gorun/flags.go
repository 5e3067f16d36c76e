package main

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// A flag is one row of the help, and what it does.
type flag struct {
	names []string
	value string // what the help calls its value; empty for a switch
	help  string
	set   func(line *commandLine, value string) error
}

var flags = []flag{
	{[]string{"np", "n"}, "N", "run N ranks; more ranks than cores is fine", setRanks},
	{[]string{"host", "H", "hosts"}, "a,b:2", "run on these hosts, with so many slots (default 1)", setHosts},
	{[]string{"hostfile", "f", "machinefile"}, "FILE", "run on the hosts in this file", setHostfile},
	{[]string{"ppn", "N", "npernode"}, "N", "give each host N slots", func(l *commandLine, value string) error {
		return parseRanks(&l.job.RanksPerHost, value)
	}},
	{[]string{"rsh"}, "COMMAND", "reach other hosts with this (default ssh, or srun under Slurm)", func(l *commandLine, value string) (err error) {
		l.job.RemoteShell, err = remote.SplitCommand(value)
		return err
	}},
	{[]string{"dry-run"}, "", "print which rank would run where, and run nothing", func(l *commandLine, value string) error {
		return parseSwitch(&l.job.DryRun, value)
	}},
	{[]string{"x"}, "NAME[=VALUE]", "set a variable for the ranks, or pass on gorun's own", export},
	{[]string{"genv"}, "NAME VALUE", "set a variable for the ranks of every program", exportToAll},
	{[]string{"wdir", "wd"}, "DIR", "run the ranks in this directory", setDirectory},
	{[]string{"transports"}, "LIST", "allow only these transports, such as shm,tcp", setTransports},
	{[]string{"iface"}, "LIST", "use only these network interfaces, such as eth0 or 10.0.0.0/8", setInterfaces},
	{[]string{"ports"}, "LOW-HIGH", "listen only on these ports, to suit a firewall", setPorts},
	{[]string{"encrypt"}, "", "encrypt data between hosts", func(l *commandLine, value string) error {
		return parseSwitch(&l.job.Encrypt, value)
	}},
	{[]string{"bind", "bind-to"}, "core|none", "keep each rank on one core (default none)", setBinding},
	{[]string{"tag-output"}, "", `start each line of output with "[rank] "`, func(l *commandLine, value string) error {
		return parseSwitch(&l.job.TagOutput, value)
	}},
	{[]string{"timeout"}, "D", "end the job after D, such as 90s or 2h, with status 124", func(l *commandLine, value string) error {
		return parseDuration(&l.job.Timeout, value)
	}},
	{[]string{"grace"}, "D", "time to end after SIGINT or SIGTERM (default " + defaultGrace.String() + ")", func(l *commandLine, value string) error {
		return parseDuration(&l.job.Grace, value)
	}},
	{[]string{"survive"}, "", "go on when ranks die or hosts are lost", func(l *commandLine, value string) error {
		return parseSwitch(&l.job.Survive, value)
	}},
	{[]string{"host-timeout"}, "D", "give up a silent host or link after D (default " + defaultHostTimeout.String() + "; 0: never)", func(l *commandLine, value string) error {
		return parseDuration(&l.job.HostTimeout, value)
	}},
	{[]string{"stall"}, "D", "say who waits for whom after D (default " + defaultStall.String() + "; 0: never)", func(l *commandLine, value string) error {
		return parseDuration(&l.job.Stall, value)
	}},
	{[]string{"profile"}, "FILE", "report where the time went, as text or in FILE.html", func(l *commandLine, value string) error {
		return parseFile(&l.job.Profile, value)
	}},
	{[]string{"trace"}, "FILE", "write a timeline that Perfetto opens", func(l *commandLine, value string) error {
		return parseFile(&l.job.Trace, value)
	}},
	{[]string{"oversubscribe", "allow-run-as-root"}, "", "do nothing: neither needs leave", func(*commandLine, string) error { return nil }},
	{[]string{"version"}, "", "print the version", func(l *commandLine, value string) error {
		return parseSwitch(&l.version, value)
	}},
	{[]string{"h", "help"}, "", "print this help", func(l *commandLine, value string) error {
		return parseSwitch(&l.help, value)
	}},
}

const (
	defaultGrace       = 10 * time.Second
	defaultHostTimeout = 10 * time.Second
	defaultStall       = 10 * time.Second
)

func setRanks(l *commandLine, value string) error { return parseRanks(&l.program.Ranks, value) }

func parseRanks(n *int, value string) (err error) {
	if *n, err = strconv.Atoi(value); err != nil || *n < 1 {
		return errors.New("want a number of ranks, 1 or more")
	}
	return nil
}

// Other launchers would apply such a flag to one program, so accepting it would misplace ranks.
var errLateHosts = errors.New("hosts are for the whole job: name them all before the first program, in the order of the ranks")

func setHosts(l *commandLine, value string) error {
	switch {
	case len(l.job.Programs) > 0:
		return errLateHosts
	case value == "":
		return errors.New("want a list such as a,b:2")
	}
	l.job.Hosts = strings.TrimPrefix(l.job.Hosts+","+value, ",")
	return nil
}

func setHostfile(l *commandLine, value string) error {
	switch {
	case len(l.job.Programs) > 0:
		return errLateHosts
	case value == "" || l.job.Hostfile != "":
		return errors.New("want one file")
	}
	l.job.Hostfile = value
	return nil
}

func export(l *commandLine, entry string) error {
	name, _, hasValue := strings.Cut(entry, "=")
	if name == "" {
		return errors.New("want NAME or NAME=VALUE")
	}
	if !hasValue {
		value, ok := os.LookupEnv(name)
		if !ok {
			l.unset = append(l.unset, name)
			return nil
		}
		entry += "=" + value
	}
	l.scope().Env = append(l.scope().Env, entry)
	return nil
}

func exportToAll(l *commandLine, entry string) error {
	if !strings.Contains(entry, "=") {
		value, ok := l.next()
		if !ok {
			return errors.New("want a value after the name")
		}
		entry += "=" + value
	}
	if entry[0] == '=' {
		return errors.New("want NAME VALUE")
	}
	l.shared.Env = append(l.shared.Env, entry)
	return nil
}

func setDirectory(l *commandLine, value string) error {
	if l.scope().Dir = value; value == "" {
		return errors.New("want a directory")
	}
	return nil
}

func setTransports(l *commandLine, value string) error {
	if l.job.Transports = bootstrap.SplitList(value); len(l.job.Transports) == 0 {
		return errors.New("want a list such as shm,tcp")
	}
	return nil
}

func setInterfaces(l *commandLine, value string) (err error) {
	l.job.Interfaces, err = bootstrap.ParseInterfaces(value)
	return err
}

func setPorts(l *commandLine, value string) (err error) {
	l.job.Ports, err = bootstrap.ParsePorts(value)
	return err
}

func setBinding(l *commandLine, value string) error {
	if l.job.BindToCores = value == "core"; value != "core" && value != "none" {
		return errors.New("want core or none")
	}
	return nil
}

func parseFile(name *string, value string) error {
	if *name = value; value == "" || value[0] == '-' {
		return errors.New("want a file's name; for the standard output, /dev/stdout")
	}
	return nil
}

func parseSwitch(on *bool, value string) (err error) {
	if *on, err = strconv.ParseBool(value); err != nil {
		return errors.New("want true or false")
	}
	return nil
}

// parseDuration takes a bare number as seconds, as mpirun's --timeout does.
func parseDuration(d *time.Duration, value string) (err error) {
	if strings.Trim(value, "0123456789.") == "" {
		value += "s"
	}
	if *d, err = time.ParseDuration(value); err != nil || *d < 0 {
		return errors.New("want a duration such as 90s, 5m or 2h")
	}
	return nil
}
