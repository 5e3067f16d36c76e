package placement

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hosts"
)

// A Rankfile gives each rank its host and processors, in Open MPI's form:
//
//	rank 0=a slot=0-1      cores 0 and 1 of host a
//	rank 1=b slot=1:0,2    cores 0 and 2 of b's socket 1
//	rank 2=+n0 slot=0:*    all of socket 0, on the first of the job's hosts
type Rankfile struct {
	path  string
	lines map[int]rankLine // by rank
}

type rankLine struct {
	number   int
	host     hosts.Host // with no name if it is relative
	relative int
	slots    string // empty for no binding
}

// ReadRankfile reads a rankfile. An error names the file, and the line if there is one.
func ReadRankfile(path string) (*Rankfile, error) {
	data, err := hosts.Load(path)
	if err != nil {
		return nil, err
	}
	return parseRankfile(path, data)
}

var errForm = errors.New("want a line such as: rank 0=host slot=0-3")

func parseRankfile(path string, data []byte) (*Rankfile, error) {
	f := &Rankfile{path, map[int]rankLine{}}
	for number, text := range hosts.Lines(data) {
		rank, line, err := parseRankLine(text)
		if former, twice := f.lines[rank]; err == nil && twice {
			err = fmt.Errorf("rank %d is on line %d too", rank, former.number)
		}
		if line.number = number; err != nil {
			return nil, f.at(line, err)
		}
		f.lines[rank] = line
	}
	if len(f.lines) == 0 {
		return nil, fmt.Errorf("%s: it names no rank; %w", path, errForm)
	}
	return f, nil
}

func (f *Rankfile) at(line rankLine, err error) error {
	return fmt.Errorf("%s:%d: %w", f.path, line.number, err)
}

func parseRankLine(text string) (rank int, line rankLine, err error) {
	words := strings.Fields(strings.ReplaceAll(text, "=", " = "))
	if len(words) < 4 || !strings.EqualFold(words[0], "rank") || words[2] != "=" {
		return 0, line, errForm
	}
	if rank, err = strconv.Atoi(words[1]); err != nil || rank < 0 {
		return 0, line, fmt.Errorf("%.80q is not a rank; %w", words[1], errForm)
	}
	if index, isRelative := strings.CutPrefix(strings.ToLower(words[3]), "+n"); isRelative {
		if line.relative, err = strconv.Atoi(index); err != nil || line.relative < 0 {
			return 0, line, fmt.Errorf("%.80q is not a relative host, such as +n0", words[3])
		}
	} else {
		line.host.Name = words[3]
		if at := strings.LastIndexByte(words[3], '@'); at > 0 {
			line.host.User, line.host.Name = words[3][:at], words[3][at+1:]
		}
		if err := line.host.Check(); err != nil {
			return 0, line, err
		}
	}
	if words = words[4:]; len(words) == 0 {
		return rank, line, nil
	}
	if len(words) < 3 || strings.TrimSuffix(strings.ToLower(words[0]), "s") != "slot" || words[1] != "=" {
		return 0, line, errForm
	}
	line.slots = strings.Join(words[2:], " ")
	_, err = parseSlots(line.slots)
	return rank, line, err
}

// A slotItem selects cores by their logical numbers. A nil list of cores means all,
// and a nil list of sockets that the cores are counted through the whole host.
type slotItem struct{ sockets, cores []int }

// maxSlotItems bounds the memory that a line's ranges take.
const maxSlotItems = 1 << 10

// parseSlots reads groups that semicolons part. Within a group, a socket holds for the items that follow it.
func parseSlots(text string) (items []slotItem, err error) {
	// numbers allows the letter with which each may be written, as in S1:C0-3.
	numbers := func(text, letter string) ([]int, error) {
		return cores.ParseList(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), letter))
	}
	for group := range strings.SplitSeq(text, ";") {
		var item slotItem
		for word := range strings.SplitSeq(group, ",") {
			if sockets, rest, found := strings.Cut(word, ":"); found {
				item.sockets, err = numbers(sockets, "s")
				word = rest
			}
			if item.cores = nil; err == nil && strings.TrimSpace(word) != "*" {
				item.cores, err = numbers(word, "c")
			}
			if err != nil {
				return nil, fmt.Errorf("slot=%.80s: %w", text, err)
			}
			if items = append(items, item); len(items) > maxSlotItems {
				return nil, fmt.Errorf("a slot list may have %d items at most", maxSlotItems)
			}
		}
	}
	return items, nil
}
