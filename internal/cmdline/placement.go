package cmdline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/placement"
	"github.com/gorun-mpi/gorun/launcher"
)

// hostScope returns where -host and -hostfile go: to the job before its first program, and after a colon to that program.
func (l *Line) hostScope() (list, file *string) {
	if len(l.Job.Programs) == 0 {
		return &l.Job.Hosts, &l.Job.Hostfile
	}
	return &l.program.Hosts, &l.program.Hostfile
}

// setHosts keeps a -host to its own line of a file of programs, even in the first.
func (l *Line) setHosts(value string) error {
	if l.inFile {
		return addHosts(&l.program.Hosts, value)
	}
	list, _ := l.hostScope()
	return addHosts(list, value)
}

// warnOfSharedFilter catches "-hostfile f -np 1 -host a ./server : -np 8 ./worker", whose workers would all run on a.
func (l *Line) warnOfSharedFilter() {
	inherits := func(p launcher.Program) bool { return p.Hosts == "" && p.Hostfile == "" }
	if l.Job.Hosts != "" && l.Job.Hostfile != "" && slices.ContainsFunc(l.Job.Programs[1:], inherits) {
		l.warn("-host before the first program also keeps the later ones to %s; to let one use the whole file, repeat -hostfile after its colon", l.Job.Hosts)
	}
}

func addHosts(list *string, value string) error {
	if value == "" {
		return errors.New("want a list such as a,b:2")
	}
	*list = strings.TrimPrefix(*list+","+value, ",")
	return nil
}

func (l *Line) setHostfile(value string) error {
	_, file := l.hostScope()
	if value == "" || *file != "" {
		return errors.New("want one file")
	}
	*file = value
	return nil
}

func (l *Line) setRankfile(value string) error {
	if value == "" || l.Job.Rankfile != "" {
		return errors.New("want one file")
	}
	l.Job.Rankfile = value
	return nil
}

// setMapping keeps the modifiers that other flags have added.
func (l *Line) setMapping(value string) error {
	if err := placement.CheckMapping(value); err != nil {
		return err
	}
	switch {
	case value[0] == ':' && strings.Contains(value, "=") && len(l.Job.Programs) > 0 && !strings.Contains(l.Job.MapBy, value):
		return errOnePolicy
	case value[0] == ':':
		l.Job.MapBy += value
	case l.mapping == "" && len(l.Job.Programs) > 0:
		return errOnePolicy
	case l.mapping == "":
		l.mapping, l.Job.MapBy = value, value+l.Job.MapBy
	case !strings.EqualFold(l.mapping, value):
		return fmt.Errorf("the job is already mapped by %s, and it can have only one mapping", l.mapping)
	}
	return nil
}

var errOnePolicy = errors.New("it holds for the whole job, so put it before the first program")

func (l *Line) setRanking(value string) error {
	switch err := placement.CheckRanking(value); {
	case err != nil, strings.EqualFold(l.Job.RankBy, value):
		return err
	case l.Job.RankBy != "":
		return fmt.Errorf("the job is already ranked by %s, and it can have only one ranking", l.Job.RankBy)
	case len(l.Job.Programs) > 0:
		return errOnePolicy
	}
	l.Job.RankBy = value
	return nil
}

func (l *Line) setBinding(value string) error {
	if len(l.Job.Programs) > 0 && !strings.EqualFold(l.Job.BindTo, value) {
		l.warn("the binding to %s holds for every program, though it follows a colon", value)
	}
	l.Job.BindTo = value
	return placement.CheckBinding(value)
}

// short returns the action of a switch that stands for a flag with a value.
func (l *Line) short(name, value string) func(string) error {
	return func(text string) error {
		if on, err := parseSwitch(text); !on {
			return err
		}
		return l.as(name)(value)
	}
}

// mapByCount returns the action of a flag whose number goes into a value of -map-by.
func (l *Line) mapByCount(format string) func(string) error {
	return func(value string) error {
		n, err := parseRanks(value)
		if err != nil {
			return errors.New("want a number, 1 or more")
		}
		return l.setMapping(fmt.Sprintf(format, n))
	}
}
