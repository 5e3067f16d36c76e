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
	set   func(value string) error
}

// flags returns every flag, bound to the job and to the program that is being read.
func (l *commandLine) flags() []flag {
	return []flag{
		{[]string{"np", "n"}, "N", "run N ranks; more ranks than cores is fine", into(&l.program.Ranks, parseRanks)},
		{[]string{"host", "H", "hosts"}, "a,b:2", "run on these hosts, with so many slots (default 1)", l.setHosts},
		{[]string{"hostfile", "f", "machinefile"}, "FILE", "run on the hosts in this file", l.setHostfile},
		{[]string{"ppn", "N", "npernode"}, "N", "give each host N slots", into(&l.job.RanksPerHost, parseRanks)},
		{[]string{"rsh"}, "COMMAND", "reach other hosts with this (default ssh, or srun under Slurm)", into(&l.job.RemoteShell, remote.SplitCommand)},
		{[]string{"dry-run"}, "", "print which rank would run where, and run nothing", into(&l.job.DryRun, parseSwitch)},
		{[]string{"x"}, "NAME[=VALUE]", "set a variable for the ranks, or pass on gorun's own", l.export},
		{[]string{"genv"}, "NAME VALUE", "set a variable for the ranks of every program", l.exportToAll},
		{[]string{"wdir", "wd"}, "DIR", "run the ranks in this directory", into(&l.scope().Dir, parseDirectory)},
		{[]string{"transports"}, "LIST", "allow only these transports, such as shm,tcp", into(&l.job.Transports, parseTransports)},
		{[]string{"iface"}, "LIST", "use only these network interfaces, such as eth0 or 10.0.0.0/8", into(&l.job.Interfaces, bootstrap.ParseInterfaces)},
		{[]string{"ports"}, "LOW-HIGH", "listen only on these ports, to suit a firewall", into(&l.job.Ports, bootstrap.ParsePorts)},
		{[]string{"encrypt"}, "", "encrypt data between hosts", into(&l.job.Encrypt, parseSwitch)},
		{[]string{"bind", "bind-to"}, "core|none", "keep each rank on one core (default none)", into(&l.job.BindToCores, parseBinding)},
		{[]string{"tag-output"}, "", `start each line of output with "[rank] "`, into(&l.job.TagOutput, parseSwitch)},
		{[]string{"timeout"}, "D", "end the job after D, such as 90s or 2h, with status 124", into(&l.job.Timeout, parseDuration)},
		{[]string{"grace"}, "D", "time to end after SIGINT or SIGTERM (default " + defaultGrace.String() + ")", into(&l.job.Grace, parseDuration)},
		{[]string{"survive"}, "", "go on when ranks die or hosts are lost", into(&l.job.Survive, parseSwitch)},
		{[]string{"host-timeout"}, "D", "give up a silent host or link after D (default " + defaultHostTimeout.String() + "; 0: never)", into(&l.job.HostTimeout, parseDuration)},
		{[]string{"stall"}, "D", "say who waits for whom after D (default " + defaultStall.String() + "; 0: never)", into(&l.job.Stall, parseDuration)},
		{[]string{"profile"}, "FILE", "report where the time went, as text or in FILE.html", into(&l.job.Profile, parseFile)},
		{[]string{"trace"}, "FILE", "write a timeline that Perfetto opens", into(&l.job.Trace, parseFile)},
		{[]string{"oversubscribe", "allow-run-as-root"}, "", "do nothing: neither needs leave", func(string) error { return nil }},
		{[]string{"version"}, "", "print the version", into(&l.version, parseSwitch)},
		{[]string{"h", "help"}, "", "print this help", into(&l.help, parseSwitch)},
	}
}

const (
	defaultGrace       = 10 * time.Second
	defaultHostTimeout = 10 * time.Second
	defaultStall       = 10 * time.Second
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

// Other launchers would apply such a flag to one program, so accepting it would misplace ranks.
var errLateHosts = errors.New("hosts are for the whole job: name them all before the first program, in the order of the ranks")

func (l *commandLine) setHosts(value string) error {
	switch {
	case len(l.job.Programs) > 0:
		return errLateHosts
	case value == "":
		return errors.New("want a list such as a,b:2")
	}
	l.job.Hosts = strings.TrimPrefix(l.job.Hosts+","+value, ",")
	return nil
}

func (l *commandLine) setHostfile(value string) error {
	switch {
	case len(l.job.Programs) > 0:
		return errLateHosts
	case value == "" || l.job.Hostfile != "":
		return errors.New("want one file")
	}
	l.job.Hostfile = value
	return nil
}

func (l *commandLine) export(entry string) error {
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

func (l *commandLine) exportToAll(entry string) error {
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

func parseBinding(value string) (toCores bool, err error) {
	if value != "core" && value != "none" {
		return false, errors.New("want core or none")
	}
	return value == "core", nil
}

func parseFile(value string) (string, error) {
	if value == "" || value[0] == '-' {
		return "", errors.New("want a file's name; for the standard output, /dev/stdout")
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
