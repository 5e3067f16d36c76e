package placement

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/internal/cores"
)

// A Policy is what -map-by, -rank-by and -bind-to say. The zero value fills slots in order, and binds nothing.
type Policy struct {
	// Rankfile is the file that -map-by has named, if any.
	Rankfile string

	mapBy    method
	mapLevel cores.Level // of the parts that processes are dealt to
	perPart  int         // the N of ppr:N
	pe       int         // units for each process; 0 unless stated
	unit     cores.Level // Core or Thread

	span, noLocal, oversubscribe, noOversubscribe bool

	rankBy    method
	rankLevel cores.Level

	bindLevel             cores.Level // Machine for no binding
	bindStated            bool
	overload, ifSupported bool

	// likeOpenMPI says that lists of hosts are read by Open MPI's rules, since a flag of its own is in use.
	likeOpenMPI bool
}

// A method is a way to map or to rank.
type method int

const (
	unstated method = iota
	bySlot
	byNode
	byPart
	byCount // mapping only: ppr
	byFill  // ranking only
	bySpan  // ranking only
)

const maxCount = 1 << 15

func parseLevel(word string) (level cores.Level, ok bool) {
	switch word {
	case "socket", "package":
		return cores.Socket, true
	case "numa":
		return cores.NUMA, true
	case "core":
		return cores.Core, true
	case "hwthread", "hwt":
		return cores.Thread, true
	}
	return cores.Machine, false
}

const levelNames = "socket, numa, core or hwthread"

func parseCount(what, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxCount {
		return 0, fmt.Errorf("%s is %.80q; want a number from 1 to %d", what, text, maxCount)
	}
	return n, nil
}

// ParsePolicy reads the values of the three flags, in any case. Each may be empty.
func ParsePolicy(mapBy, rankBy, bindTo string) (Policy, error) {
	p := Policy{unit: cores.Core}
	if err := p.readMapping(mapBy); err != nil {
		return p, fmt.Errorf("-map-by: %w", err)
	}
	if err := p.readRanking(rankBy); err != nil {
		return p, fmt.Errorf("-rank-by: %w", err)
	}
	p.likeOpenMPI = p.mapBy != unstated || p.rankBy != unstated || p.pe > 0 || p.unit == cores.Thread || p.span || p.noOversubscribe
	if err := p.readBinding(bindTo); err != nil {
		return p, fmt.Errorf("-bind-to: %w", err)
	}
	return p, p.check()
}

// CheckMapping says what is wrong with a value of -map-by, taken by itself.
func CheckMapping(value string) error {
	return cmp.Or(checkStated(value), new(Policy).readMapping(value))
}

// CheckRanking does so for -rank-by.
func CheckRanking(value string) error {
	return cmp.Or(checkStated(value), new(Policy).readRanking(value))
}

// CheckBinding does so for -bind-to.
func CheckBinding(value string) error {
	return cmp.Or(checkStated(value), new(Policy).readBinding(value))
}

func checkStated(value string) error {
	if value == "" {
		return errors.New("want a value, such as core")
	}
	return nil
}

func (p *Policy) readMapping(text string) (err error) {
	words := strings.Split(text, ":")
	word, words := strings.ToLower(words[0]), words[1:]
	switch level, isLevel := parseLevel(word); {
	case word == "", word == "rankfile":
	case word == "slot":
		p.mapBy = bySlot
	case word == "node":
		p.mapBy = byNode
	case isLevel:
		p.mapBy, p.mapLevel = byPart, level
	case word == "ppr" && len(words) < 2:
		return errors.New("want ppr:N:WHAT, such as ppr:2:socket")
	case word == "ppr":
		part := strings.ToLower(words[1])
		if p.mapLevel, isLevel = parseLevel(part); !isLevel && part != "node" {
			return fmt.Errorf("gorun cannot count ranks for each %.80q; want node, %s", words[1], levelNames)
		}
		if p.perPart, err = parseCount("the N of ppr:N", words[0]); err != nil {
			return err
		}
		p.mapBy, words = byCount, words[2:]
	case word == "seq":
		return errors.New("gorun cannot map by seq; without -map-by, it fills a hostfile's lines in order")
	default:
		return fmt.Errorf("gorun cannot map by %.80q; want slot, node, ppr:N:WHAT, %s", word, levelNames)
	}
	for _, modifier := range strings.FieldsFunc(strings.Join(words, ","), func(r rune) bool { return r == ',' }) {
		if err := p.readModifier(modifier); err != nil {
			return err
		}
	}
	if (word == "rankfile") != (p.Rankfile != "") {
		return errors.New("rankfile and FILE go together, as rankfile:FILE=name")
	}
	return nil
}

func (p *Policy) readModifier(text string) (err error) {
	name, value, hasValue := strings.Cut(text, "=")
	if name = strings.ToLower(name); hasValue {
		name += "="
	}
	switch name {
	case "pe=":
		err = p.setPE(value)
	case "file=":
		p.Rankfile = value
	case "span":
		p.span = true
	case "nolocal":
		p.noLocal = true
	case "oversubscribe":
		p.oversubscribe = true
	case "nooversubscribe":
		p.noOversubscribe = true
	case "hwtcpus":
		p.unit = cores.Thread
	case "corecpus":
		p.unit = cores.Core
	default:
		err = fmt.Errorf("gorun has no modifier %.80q; want PE=N, SPAN, NOLOCAL, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS or CORECPUS", text)
	}
	return err
}

func (p *Policy) setPE(text string) error {
	n, err := parseCount("PE", text)
	if err == nil && p.pe != 0 && p.pe != n {
		return fmt.Errorf("each rank is given both %d and %d processors", p.pe, n)
	}
	p.pe = n
	return err
}

func (p *Policy) readRanking(word string) error {
	word = strings.ToLower(word)
	switch level, isLevel := parseLevel(word); {
	case word == "":
	case word == "slot":
		p.rankBy = bySlot
	case word == "node":
		p.rankBy = byNode
	case word == "fill":
		p.rankBy = byFill
	case word == "span":
		p.rankBy = bySpan
	case isLevel:
		p.rankBy, p.rankLevel = byPart, level
	default:
		return fmt.Errorf("gorun cannot rank by %.80q; want slot, node, fill, span, %s", word, levelNames)
	}
	return nil
}

func (p *Policy) readBinding(text string) error {
	if text == "" {
		return nil
	}
	word, modifiers, _ := strings.Cut(strings.ToLower(text), ":")
	level, isLevel := parseLevel(word)
	if !isLevel && word != "none" {
		return fmt.Errorf("gorun cannot bind to %.80q; want none, %s", word, levelNames)
	}
	p.bindLevel, p.bindStated = level, true
	for _, modifier := range strings.FieldsFunc(modifiers, func(r rune) bool { return r == ',' || r == ':' }) {
		switch {
		case modifier == "overload-allowed", modifier == "overload":
			p.overload = true
		case modifier == "if-supported":
			p.ifSupported = true
		case level >= cores.Core && strings.Trim(modifier, "0123456789") == "": // Hydra's core:2, which wraps round
			p.overload = true
			if err := p.setPE(modifier); err != nil {
				return err
			}
		default:
			return fmt.Errorf("gorun has no modifier %.80q for %s; want overload-allowed or if-supported", modifier, word)
		}
	}
	return nil
}

func (p Policy) check() error {
	switch {
	case p.oversubscribe && p.noOversubscribe:
		return errors.New("give -oversubscribe or -nooversubscribe, not both")
	case p.span && p.mapBy != byPart && p.mapBy != byNode:
		return fmt.Errorf("-map-by: SPAN needs one of %s", levelNames)
	case p.pe > 0 && p.bindsWide():
		return fmt.Errorf("PE=%d binds each rank to cores or hardware threads; leave out the binding to a %v", p.pe, p.bindLevel)
	}
	return nil
}

// CountsCores reports whether the hosts' processors may decide how many ranks each gets.
func (p Policy) CountsCores() bool { return p.likeOpenMPI }

func (p Policy) bindsWide() bool { return p.bindLevel == cores.Socket || p.bindLevel == cores.NUMA }

// withDefaults fills in what one flag implies for the others.
func (p Policy) withDefaults() Policy {
	if p.mapLevel == cores.Thread || p.bindLevel == cores.Thread {
		p.unit = cores.Thread
	}
	if !p.bindStated {
		if p.bindLevel, p.ifSupported = p.mapLevel, p.pe == 0; p.pe > 0 {
			p.bindLevel = p.unit
		}
	}
	switch {
	case p.pe > 0 && (p.mapBy == unstated || p.mapBy == byPart && p.mapLevel >= cores.Core): // one core could not hold a rank
		p.mapBy, p.mapLevel = bySlot, cores.Machine
	case p.mapBy != unstated:
	case p.likeOpenMPI, p.bindsWide():
		p.mapBy, p.mapLevel = byPart, cmp.Or(p.bindLevel, p.unit)
	}
	switch {
	case p.rankBy != unstated:
	case p.mapBy == byNode:
		p.rankBy = byNode
	case p.span:
		p.rankBy = bySpan
	case p.mapBy == byPart:
		p.rankBy = byFill
	}
	return p
}

func (p Policy) binds() bool { return p.bindLevel != cores.Machine }
