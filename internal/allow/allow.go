// Package allow reads the lists by which users choose transports and network interfaces.
//
//	eth0,ib0               only these
//	^docker0,virbr0        all but these: a ^ excludes the rest of the list
//	10.0.0.0/8,^eth2       only the block, and not eth2 even there
//	ip:eth0,rdma:^mlx5_1   each for one kind of transport, which leaves the other free
package allow

import (
	"slices"
	"strings"
)

// A Scope starts an entry that is for one kind of transport.
type Scope string

// The scopes of interfaces. Transports have none.
const (
	Unscoped Scope = ""
	IP       Scope = "ip:"
	RDMA     Scope = "rdma:"
)

// A List is the entries of one scope, without their marks. The zero List permits all.
type List struct{ Only, Except []string }

// Parse takes the entries that have this scope, or none.
func Parse(entries []string, scope Scope) (l List) {
	excluding := map[Scope]bool{}
	for _, entry := range entries {
		own := Unscoped
		for _, s := range []Scope{IP, RDMA} {
			if scope != Unscoped && strings.HasPrefix(entry, string(s)) {
				own = s
			}
		}
		name, negated := strings.CutPrefix(entry[len(own):], "^")
		excluding[own] = excluding[own] || negated
		switch {
		case own != Unscoped && own != scope:
		case excluding[own] || excluding[Unscoped]:
			l.Except = append(l.Except, name)
		default:
			l.Only = append(l.Only, name)
		}
	}
	return l
}

// Names returns every entry, whether it allows or excludes.
func (l List) Names() []string { return slices.Concat(l.Only, l.Except) }

// Restricts reports whether the list has any entry.
func (l List) Restricts() bool { return len(l.Only)+len(l.Except) > 0 }

// Permits reports whether the list allows a thing, given which entries match it.
func (l List) Permits(matches func(entry string) bool) bool {
	return (len(l.Only) == 0 || slices.ContainsFunc(l.Only, matches)) && !slices.ContainsFunc(l.Except, matches)
}

// PermitsName is Permits for a thing that only its name matches.
func (l List) PermitsName(name string) bool {
	return l.Permits(func(entry string) bool { return entry == name })
}

func (l List) String() string {
	entries := l.Names()
	if len(l.Except) > 0 {
		entries[len(l.Only)] = "^" + l.Except[0]
	}
	return strings.Join(entries, ",")
}
