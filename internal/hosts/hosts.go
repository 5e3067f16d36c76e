// Package hosts reads lists of hosts, from a flag, a hostfile or a batch
// system, and deals ranks out to them.
//
// A list is a sequence of entries, and a host may have several. Order matters:
// the lines a, b, a, b place ranks as written.
package hosts

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
)

// A Host is a machine, and how to log in to it.
type Host struct {
	Name string
	User string // empty for the default
	Port int    // of its sshd; 0 for the default
}

// An Entry offers slots on a host.
type Entry struct {
	Host
	Slots int
	// Max is the most ranks that wrapping round may bring to this entry. Zero sets no limit.
	Max int
	// Bare says that no number came with the name, which gives it one slot.
	Bare bool
}

// isWord reports whether text is a name that cannot pass for an option, nor
// mean anything to a shell that ssh hands it to.
func isWord(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	return text != "" && len(text) <= 255 && text[0] != '-' && text[0] != '.' && strings.Trim(text, allowed) == ""
}

// Check says whether h is safe to hand to a remote shell.
func (h Host) Check() error {
	ip, err := netip.ParseAddr(h.Name)
	switch {
	case strings.HasPrefix(h.Name, "-"):
		return fmt.Errorf("%.80q is not a host name: a name cannot start with a dash", h.Name)
	case !isWord(h.Name) && (err != nil || ip.Zone() != "" && !isWord(ip.Zone())):
		return fmt.Errorf("%.80q is not a host name or an address", h.Name)
	case h.User != "" && !isWord(strings.ReplaceAll(h.User, "@", ".")): // a directory's users have a domain
		return fmt.Errorf("%.80q is not a user name", h.User)
	}
	return nil
}

// Login returns [user@]name.
func (h Host) Login() string {
	if h.User == "" {
		return h.Name
	}
	return h.User + "@" + h.Name
}

var (
	ownName      = sync.OnceValues(os.Hostname)
	ownAddresses = sync.OnceValues(net.InterfaceAddrs)
)

// IsLocal reports whether h plainly means this machine and user. It asks no name server.
func (h Host) IsLocal() bool {
	if h.User != "" || h.Port != 0 {
		return false
	}
	if strings.EqualFold(h.Name, "localhost") {
		return true
	}
	if ip := net.ParseIP(h.Name); ip != nil {
		addresses, _ := ownAddresses()
		return slices.ContainsFunc(addresses, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	}
	own, _ := ownName()
	short, _, _ := strings.Cut(own, ".")
	return strings.EqualFold(h.Name, own) || strings.EqualFold(h.Name, short)
}

// NamesThisMachine is a looser IsLocal: it allows any login, and any domain after this machine's name.
func (h Host) NamesThisMachine() bool {
	short, _, _ := strings.Cut(h.Name, ".")
	return Host{Name: h.Name}.IsLocal() || !isAddress(h.Name) && Host{Name: short}.IsLocal()
}

// ResemblesThisMachine is looser still: a and a-ib are often one machine. Only a login can tell.
func (h Host) ResemblesThisMachine() bool {
	own, _ := ownName()
	short, _, _ := strings.Cut(strings.ToLower(own), ".")
	return h.NamesThisMachine() || strings.Contains(strings.ToLower(h.Name), short)
}

// Identity is the same for two spellings of one host.
func (h Host) Identity() Host {
	if h.IsLocal() {
		return Host{}
	}
	h.Name = strings.ToLower(h.Name)
	return h
}

// Slots adds up a list's slots.
func Slots(list []Entry) (total int) {
	for _, e := range list {
		total += e.Slots
	}
	return total
}

// PerHost returns a list with one entry of so many slots for each host that has any.
func PerHost(list []Entry, slots int) (each []Entry) {
	seen := map[Host]bool{}
	for _, e := range list {
		if id := e.Identity(); e.Slots > 0 && !seen[id] {
			seen[id], e.Slots, e.Bare = true, slots, false
			each = append(each, e)
		}
	}
	return each
}

// Merge returns a list with one entry for each host that has a slot. A host that is named twice is not bare.
func Merge(list []Entry) (merged []Entry) {
	index := map[Host]int{}
	for _, e := range list {
		id := e.Identity()
		switch i, seen := index[id]; {
		case e.Slots == 0:
		case !seen:
			index[id], merged = len(merged), append(merged, e)
		default:
			m := &merged[i]
			if m.Max == 0 || e.Max == 0 {
				m.Max, e.Max = 0, 0
			}
			m.Slots, m.Max, m.Bare = m.Slots+e.Slots, m.Max+e.Max, false
		}
	}
	return merged
}

// Find returns the entry that h names, in a merged list. It need not repeat the entry's user and port.
func Find(merged []Entry, h Host) (e Entry, found bool) {
	name := Host{Name: h.Name}.Identity()
	for _, e := range merged {
		if (h.User == "" || h.User == e.User) && (h.Port == 0 || h.Port == e.Port) && (Host{Name: e.Name}).Identity() == name {
			return e, true
		}
	}
	return e, false
}

// Filter returns the chosen hosts of a file's list, in the order and with the slots of the choice, as Open MPI
// does. If those are too few for so many ranks, which Open MPI refuses, a bare name gets the file's slots.
func Filter(file, chosen []Entry, ranks int) (list []Entry, err error) {
	file = Merge(file)
	tooFew := Slots(chosen) < ranks
	for _, c := range chosen {
		e, found := Find(file, c.Host)
		if !found {
			return nil, fmt.Errorf("%s has no slot in the hostfile", c.Login())
		}
		if !c.Bare || !tooFew {
			e.Slots, e.Bare = c.Slots, false
		}
		list = append(list, e)
	}
	return list, nil
}

var errNoSlots = errors.New("no host has a slot")

// Place fills the slots in order, and then wraps round. It returns the hosts
// that got ranks, in the order of their lowest, and each rank's index among them.
func Place(list []Entry, ranks int) (used []Host, hostOf []int, err error) {
	if Slots(list) == 0 {
		return nil, nil, errNoSlots
	}
	index, given := map[Host]int{}, make([]int, len(list))
	for len(hostOf) < ranks {
		before := len(hostOf)
		for i, e := range list {
			n := min(e.Slots, ranks-len(hostOf))
			if e.Max > 0 {
				n = min(n, e.Max-given[i])
			}
			if n <= 0 {
				continue
			}
			id := e.Identity()
			if _, known := index[id]; !known {
				index[id], used = len(used), append(used, e.Host)
			}
			hostOf = append(hostOf, slices.Repeat([]int{index[id]}, n)...)
			given[i] += n
		}
		if len(hostOf) == before {
			return nil, nil, fmt.Errorf("cannot place %d ranks: the hosts' max_slots add up to %d", ranks, before)
		}
	}
	return used, hostOf, nil
}
