package hosts

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gorun-mpi/gorun/internal/slurm"
)

const (
	maxSlots = 1 << 20
	unstated = -1
)

// ParseList reads the value of -host: a,b:2,user@c,n[01-04]:8.
func ParseList(text string) (list []Entry, err error) {
	for _, item := range slurm.Split(text) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if list, err = appendLine(list, item); err != nil {
			return nil, err
		}
	}
	if Slots(list) == 0 {
		return nil, errors.New("want a list such as a,b:2, with one slot at least")
	}
	return list, nil
}

var spacedSign = lazyPattern(`\s*=\s*|\s+:\s+`)

// lazyPattern costs nothing to a job that names no hosts.
func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// appendLine reads a host and its settings, in any launcher's form.
func appendLine(list []Entry, line string) ([]Entry, error) {
	fields := strings.Fields(spacedSign().ReplaceAllStringFunc(line, strings.TrimSpace))
	if len(fields) > 1 && strings.HasSuffix(fields[0], ":") && !strings.HasSuffix(fields[0], "::") { // host: 2
		fields = append([]string{fields[0] + fields[1]}, fields[2:]...)
	}
	e := Entry{Slots: unstated}
	names, err := e.readHost(fields[0])
	if err != nil {
		return nil, err
	}
	if len(fields) == 4 && strings.Contains(fields[2], "@") && !strings.Contains(line, "=") {
		fields = fields[:2] // Grid Engine adds a queue and a range of processors
	}
	for _, field := range fields[1:] {
		if err := e.readSetting(field); err != nil {
			return nil, err
		}
	}
	switch {
	case e.Slots == unstated:
		e.Slots, e.Bare = max(1, e.Max), e.Max == 0
	case e.Max > 0 && e.Max < e.Slots:
		return nil, fmt.Errorf("max_slots=%d is less than slots=%d", e.Max, e.Slots)
	}
	if len(list)+len(names) > maxSlots {
		return nil, fmt.Errorf("a list may have %d entries at most", maxSlots)
	}
	for _, e.Name = range names {
		if err := e.Check(); err != nil {
			return nil, err
		}
		list = append(list, e)
	}
	return list, nil
}

// readHost reads [user@]name[:slots], and returns what the name stands for.
func (e *Entry) readHost(word string) (names []string, err error) {
	if at := strings.LastIndexByte(word, '@'); at > 0 {
		e.User, word = word[:at], word[at+1:]
	}
	if isAddress(word) {
		return []string{word}, nil
	}
	if colon := strings.LastIndexByte(word, ':'); colon > strings.LastIndexByte(word, ']') {
		if err := e.setSlots(word[colon+1:]); err != nil {
			return nil, err
		}
		word = word[:colon]
	}
	if inner := strings.TrimSuffix(strings.TrimPrefix(word, "["), "]"); len(inner) == len(word)-2 && isAddress(inner) {
		return []string{inner}, nil
	}
	if len(slurm.Split(word)) > 1 {
		return nil, fmt.Errorf("%.80q has a comma; write one host a line, as name or name slots=N", word)
	}
	return slurm.Expand(word)
}

func isAddress(word string) bool {
	_, err := netip.ParseAddr(word)
	return err == nil
}

func (e *Entry) readSetting(field string) (err error) {
	key, value, ok := strings.Cut(field, "=")
	if !ok {
		if field[0] < '0' || field[0] > '9' {
			return fmt.Errorf("%.80q follows the host; write one host a line, as name or name slots=N", field)
		}
		return e.setSlots(field)
	}
	switch strings.ReplaceAll(strings.ToLower(key), "-", "_") {
	case "slots", "cpu", "count":
		err = e.setSlots(value)
	case "max_slots":
		e.Max, err = parseNumber(key, value, 0, maxSlots)
	case "user", "username":
		e.User = value
	case "port":
		e.Port, err = parseNumber(key, value, 1, 65535)
	case "binding": // Hydra's; -bind decides here
	default:
		err = fmt.Errorf("unknown setting %.80q; want slots, max_slots, user or port", key)
	}
	return err
}

func (e *Entry) setSlots(text string) (err error) {
	if e.Slots != unstated {
		return errors.New("the slots are given twice")
	}
	e.Slots, err = parseNumber("slots", text, 0, maxSlots)
	return err
}

func parseNumber(what, text string, low, high int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%s is %.80q; want a number from %d to %d", what, text, low, high)
	}
	return n, nil
}
