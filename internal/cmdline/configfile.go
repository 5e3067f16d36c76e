package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/remote"
)

func (l *Line) setConfigFile(path string) error {
	if path == "" || l.configFile != "" {
		return errors.New("want one file")
	}
	l.configFile = path
	return nil
}

// readConfigFile follows the command line, whose flags come before those of the file's first line.
func (l *Line) readConfigFile() error {
	if len(l.Job.Programs) > 0 {
		return fmt.Errorf("%s lists the programs, so the command line may name none; move %s there", l.configFile, l.Job.Programs[0].Args[0])
	}
	data, err := hosts.Load(l.configFile)
	if err != nil {
		return err
	}
	return l.readConfig(hosts.Decode(data))
}

// readConfig takes each line as it would what stands between two colons.
func (l *Line) readConfig(text string) error {
	l.inFile = true
	var joined strings.Builder
	for i, line := range strings.Split(text+"\n", "\n") {
		line, continues := strings.CutSuffix(strings.TrimRight(withoutComment(line), " \t"), `\`)
		joined.WriteString(line + " ")
		if continues {
			continue
		}
		if err := l.readConfigLine(joined.String()); err != nil {
			return fmt.Errorf("%s:%d: %w", l.configFile, i+1, err)
		}
		joined.Reset()
	}
	if len(l.Job.Programs) == 0 {
		return fmt.Errorf("%s: it names no program; write one a line, as in -np 2 ./prog", l.configFile)
	}
	return nil
}

func (l *Line) readConfigLine(line string) error {
	if strings.Trim(line, " \t") == "" {
		return nil
	}
	if strings.Contains(line, "\x00") {
		return errors.New("this is no text")
	}
	words, err := remote.SplitCommand(line)
	if err != nil {
		return err
	}
	if words[0] == ":" {
		words = words[1:]
	}
	if err := l.read(words); err != nil {
		return err
	}
	if len(l.Job.Programs) == 0 { // Intel MPI's files start with a line of flags for all
		l.shared.Env, l.shared.Dir = append(l.shared.Env, l.program.Env...), cmp.Or(l.program.Dir, l.shared.Dir)
		l.Job.Hosts = cmp.Or(l.program.Hosts, l.Job.Hosts)
		l.program.Env, l.program.Dir, l.program.Hosts = nil, "", ""
	} else if !reflect.ValueOf(l.program).IsZero() {
		return errors.New(`no program follows these flags; to go on in the next line, end this one with \`)
	}
	return nil
}

// withoutComment cuts a line where an unquoted word starts with #, or where the first starts with //.
func withoutComment(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "//") {
		return ""
	}
	var quote byte
	for i, c := range []byte(line) {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
			return line[:i]
		}
	}
	return line
}
