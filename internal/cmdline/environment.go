package cmdline

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/launcher"
)

// scope is where -x and -wdir apply: everywhere, if they precede the first program on the command line.
func (l *Line) scope() *launcher.Program {
	if len(l.Job.Programs) == 0 && !l.inFile {
		return &l.shared
	}
	return &l.program
}

func (l *Line) export(entry string) error { return l.exportTo(l.scope(), entry) }

// exportTo takes NAME=VALUE, NAME, or the start of some names and a star.
func (l *Line) exportTo(p *launcher.Program, entry string) error {
	name, _, hasValue := strings.Cut(entry, "=")
	switch {
	case name == "":
		return errors.New("want NAME or NAME=VALUE")
	case hasValue:
		p.Env = append(p.Env, entry)
	case !passOn(p, name):
		l.warn("-x %s: no such variable is set", name)
	}
	return nil
}

// passOn gives a program those of gorun's variables that a pattern matches, and reports whether there are any.
func passOn(p *launcher.Program, pattern string) (found bool) {
	start, isWildcard := strings.CutSuffix(pattern, "*")
	if !isWildcard {
		start += "="
	}
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, start) && strings.IndexByte(entry, '=') > 0 {
			p.Env, found = append(p.Env, entry), true
		}
	}
	return found
}

// setVariable returns an action that takes NAME VALUE, or NAME=VALUE.
func (l *Line) setVariable(p *launcher.Program) func(string) error {
	return func(entry string) error {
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
		p.Env = append(p.Env, entry)
		return nil
	}
}

// everyProgram stands in for a program's index.
const everyProgram = -1

// inherit returns the action of a switch that names what ranks on other hosts get of gorun's environment. Nil is all.
func (l *Line) inherit(program int, names []string) func(string) error {
	return func(value string) error {
		l.inherited[program] = names
		return always(value)
	}
}

// inheritList is inherit for a flag whose value has the names.
func (l *Line) inheritList(program int) func(string) error {
	return func(list string) error {
		names := bootstrap.SplitList(list)
		if len(names) == 0 || list[0] == '-' || strings.Contains(list, "=") {
			return errors.New("want names such as PATH,OMP_NUM_THREADS")
		}
		l.inherited[program] = names
		return nil
	}
}

func (l *Line) setDirectory(value string) (err error) {
	l.sharedByPosition = l.sharedByPosition || l.scope() == &l.shared
	l.scope().Dir, err = parseDirectory(value)
	return err
}

// share gives each program the variables and the directory that are for all.
func (l *Line) share() {
	programs := l.Job.Programs
	if l.sharedByPosition && slices.ContainsFunc(programs[1:], func(p launcher.Program) bool { return p.Dir == "" }) {
		l.warn("-wdir before the first program applies to them all, unlike mpirun's; give each its own, or write -gwdir for all")
	}
	for i := range programs {
		p := &programs[i]
		names, own := l.inherited[i]
		if !own {
			names = l.inherited[everyProgram]
		}
		var listed launcher.Program
		for _, name := range names {
			passOn(&listed, name)
		}
		p.Env, p.Dir, p.LoginEnv = slices.Concat(listed.Env, l.shared.Env, p.Env), cmp.Or(p.Dir, l.shared.Dir), names != nil
	}
}
