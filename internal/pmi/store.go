package pmi

import (
	"fmt"
	"slices"
	"strings"
)

// A Store is one host's copy of the job's keys and values.
type Store struct {
	name   string
	values map[string]string
}

// NewStore takes a name that no other job has, and the job's [Mapping].
func NewStore(name, mapping string) *Store {
	s := &Store{name, map[string]string{}}
	if mapping != "" {
		s.values["PMI_process_mapping"] = mapping
	}
	return s
}

// Merge takes the data of any rank's [Barrier].
func (s *Store) Merge(puts []byte) {
	for line := range strings.Lines(string(puts)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		s.values[key] = value
	}
}

// maxMapping keeps the reply within the line of 1024 bytes that older clients read.
const maxMapping = 960

// Mapping tells MPICH which ranks share a host, given hosts that are numbered in the order of
// their lowest ranks. Each block is (first host, hosts, ranks on each), and the list repeats:
//
//	0 0 1 1 2  →  (vector,(0,2,2),(2,1,1))
//	0 1 0 1 0  →  (vector,(0,2,1))
//
// It is empty if it would be too long. MPICH then compares the hosts' names.
func Mapping(hostOf []int) string {
	type block struct{ first, hosts, ranks int }
	var blocks []block
	for rest := hostOf[:period(hostOf)]; len(rest) > 0; {
		host, ranks := rest[0], 1
		for ranks < len(rest) && rest[ranks] == host {
			ranks++
		}
		rest = rest[ranks:]
		if last := len(blocks) - 1; last >= 0 && blocks[last].ranks == ranks && blocks[last].first+blocks[last].hosts == host {
			blocks[last].hosts++
		} else {
			blocks = append(blocks, block{host, 1, ranks})
		}
	}
	text := []byte("(vector")
	for _, b := range blocks {
		if text = fmt.Appendf(text, ",(%d,%d,%d)", b.first, b.hosts, b.ranks); len(text) >= maxMapping {
			return ""
		}
	}
	return string(text) + ")"
}

// period returns how many ranks come before the placement goes back to the first host and repeats itself.
func period(hostOf []int) int {
	for n := 1; n < len(hostOf); n++ {
		if hostOf[n] != hostOf[n-1] && slices.Equal(hostOf[n:], hostOf[:len(hostOf)-n]) {
			return n
		}
	}
	return len(hostOf)
}
