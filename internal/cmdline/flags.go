package cmdline

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
)

// A flag is one row of the help, and what it does.
type flag struct {
	names string // separated by spaces, without dashes
	value string // what the help calls its value; empty for a switch
	help  string
	set   func(value string) error // nil if the flag is refused
}

// commonFlags are those of gorun's own flags that -h shows. It must fit one screen.
func (l *Line) commonFlags() []flag {
	return []flag{
		{"np", "N", "run N ranks; more ranks than cores is fine", into(&l.program.Ranks, parseRanks)},
		{"host", "a,b:2", "run on these hosts, with so many slots (default 1)", l.setHosts},
		{"hostfile", "FILE", "run on the hosts in this file", l.setHostfile},
		{"ppn", "N", "give each host N slots", into(&l.Job.RanksPerHost, parseRanks)},
		{"bind", "WHAT", "keep each rank on a core, hwthread, socket or numa", l.setBinding},
		{"x", "NAME[=VALUE]", "set a variable for the ranks, or pass on gorun's own", l.export},
		{"wdir", "DIR", "run the ranks in this directory", l.setDirectory},
		{"tag-output", "", `start each line of output with "[rank] "`, into(&l.Job.TagOutput, parseSwitch)},
		{"timeout", "D", "end the job after D, such as 90s or 2h", into(&l.Job.Timeout, parseDuration)},
		{"survive", "", "go on when ranks die or hosts are lost", into(&l.Job.Survive, parseSwitch)},
		{"profile", "FILE", "report where the time went, as text or in FILE.html", into(&l.Job.Profile, parseFile)},
		{"dry-run", "", "print which rank would run where, and run nothing", into(&l.Job.DryRun, parseSwitch)},
		{"help-all", "", "list every flag, with those of mpirun and mpiexec", l.reply(fullHelp)},
	}
}

// rareFlags are the rest of gorun's own flags.
func (l *Line) rareFlags() []flag {
	return []flag{
		{"rsh", "COMMAND", "reach other hosts with this (default ssh, or srun under Slurm)", into(&l.Job.RemoteShell, parseCommand)},
		{"stdin", "RANK|none", "give the input to this rank (default 0), or leave it unread", l.setStdin},
		{"mpich", "", "run programs that were built for MPICH on gorun's C library", into(&l.mpich, parseSwitch)},
		{"transports", "LIST", "allow only these transports, such as shm,tcp", into(&l.Job.Transports, parseTransports)},
		{"iface", "LIST", "use only these network interfaces, such as eth0 or 10.0.0.0/8", into(&l.Job.Interfaces, bootstrap.ParseInterfaces)},
		{"ports", "LOW-HIGH", "listen only on these ports, to suit a firewall", into(&l.Job.Ports, bootstrap.ParsePorts)},
		{"encrypt", "", "encrypt data between hosts", into(&l.Job.Encrypt, parseSwitch)},
		{"grace", "D", "time to end after SIGINT or SIGTERM (default " + defaultGrace.String() + ")", into(&l.Job.Grace, parseDuration)},
		{"forward-signals", "LIST", "pass these signals on too, such as SIGUSR1; or all, or none", l.addSignals},
		{"respawn", "N", "as -survive, and start up to N replacements when Repair asks", l.setRespawn},
		{"open", "FILE", "let ranks join, by way of this file", into(&l.Job.Open, parseInvitation)},
		{"join", "FILE", "offer these ranks to the job that has opened this file", into(&l.Job.Join, parseInvitation)},
		{"host-timeout", "D", "give up a silent host or link after D (default " + defaultHostTimeout.String() + "; 0: never)", into(&l.Job.HostTimeout, parseDuration)},
		{"stall", "D", "say who waits for whom after D (default " + defaultStall.String() + "; 0: never)", into(&l.Job.Stall, parseDuration)},
		{"trace", "FILE", "write a timeline that Perfetto opens", into(&l.Job.Trace, parseFile)},
		{"version", "", "print the version", l.reply(Version)},
		{"h help", "", "print a summary", l.reply(Usage)},
	}
}

const (
	defaultGrace       = 10 * time.Second
	defaultHostTimeout = 10 * time.Second
	defaultStall       = 10 * time.Second
)

func (l *Line) setStdin(value string) (err error) {
	if strings.EqualFold(value, "none") {
		l.Job.Stdin, l.Job.StdinRank = strings.NewReader(""), 0
		return nil
	}
	l.Job.Stdin = nil
	if l.Job.StdinRank, err = strconv.Atoi(value); err != nil || l.Job.StdinRank < 0 {
		return errors.New("want one rank, or none; for all to read the same, give each the name of a file")
	}
	return nil
}

func (l *Line) addSignals(value string) error {
	if value == "" {
		return errors.New("want a list such as SIGUSR1,SIGABRT")
	}
	l.Job.ForwardSignals = strings.TrimPrefix(l.Job.ForwardSignals+","+value, ",")
	return nil
}

func (l *Line) setRespawn(value string) (err error) {
	l.Job.Survive = true
	if l.Job.Respawn, err = strconv.Atoi(value); err != nil || l.Job.Respawn < 0 {
		return errors.New("want a number of replacements, 0 or more")
	}
	return nil
}
