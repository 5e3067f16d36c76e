// Package wireup decides how two workers connect: which transport takes each role, and the
// steps of the exchanges that set a connection up. It has no lock, I/O or clock. Its state
// machines take events and return actions, which package lane and package ucp carry out.
package wireup

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Role is a job for a lane. One lane may have several.
type Role uint8

const (
	// Messages carries all that must stay in order: tagged and active messages, and the protocol's own.
	Messages Role = iota
	// Bulk carries the payloads of rendezvous.
	Bulk
	// Auxiliary carries the wire-up of lanes that connect endpoint to endpoint.
	Auxiliary
	// Roles is their number.
	Roles
)

func (r Role) String() string { return [Roles]string{"messages", "bulk", "wire-up"}[r] }

// A Candidate is a transport that both sides have.
type Candidate struct {
	// Index is that of Local in its address.
	Index         int
	Local, Remote wire.Entry
}

// Seconds estimates how long the role's typical message takes. The lowest wins.
func (c *Candidate) Seconds(r Role) float64 {
	size := 64.0
	if r == Bulk {
		size = 1 << 20
	}
	return max(c.Local.Latency, c.Remote.Latency).Seconds() + size/max(1, min(c.Local.Bandwidth, c.Remote.Bandwidth))
}

// BothCan reports whether the two sides share one of these abilities.
func (c *Candidate) BothCan(a wire.Abilities) bool {
	return c.Local.Abilities&c.Remote.Abilities&a != 0
}

// ErrNotAllowed is the reason for a transport that the user has ruled out.
var ErrNotAllowed = errors.New("it is not among the allowed transports")

var (
	errPeerLacksIt    = errors.New("the peer has not opened it")
	errPeerForbidsIt  = errors.New("the peer does not allow it")
	errNoCommonManner = errors.New("the two sides have no way to connect it in common")
	errNeedsWireUp    = errors.New("it needs wire-up itself")
)

// unfit says why the candidate cannot have the role, or returns nil.
func (c *Candidate) unfit(r Role) error {
	switch {
	case r == Auxiliary && !c.BothCan(wire.ConnectsToInterface):
		return errNeedsWireUp
	case r == Auxiliary:
		return nil
	case c.Local.Abilities&wire.CarriesData == 0:
		return ErrNotAllowed
	case c.Remote.Abilities&wire.CarriesData == 0:
		return errPeerForbidsIt
	case !c.BothCan(wire.ConnectsToInterface | wire.PairsEndpoints):
		return errNoCommonManner
	default:
		return nil
	}
}

// Select returns the transports that can have the role, best first, and why the others cannot.
// Reach says why a candidate that is otherwise fit cannot get to the peer, or returns nil.
func Select(local, remote wire.Address, r Role, reach func(Candidate) error) (fit []Candidate, excluded Exclusions) {
	for i, entry := range local.Entries {
		theirs, found := remote.Entry(entry.Transport)
		c, reason := Candidate{i, entry, theirs}, errPeerLacksIt
		if found {
			reason = c.unfit(r)
		}
		if reason == nil {
			reason = reach(c)
		}
		if reason != nil {
			excluded = append(excluded, Exclusion{entry.Transport, reason})
		} else {
			fit = append(fit, c)
		}
	}
	slices.SortStableFunc(fit, func(a, b Candidate) int { return cmp.Compare(a.Seconds(r), b.Seconds(r)) })
	return fit, excluded
}

// Best is the first that [Select] would find fit. It allocates nothing, and asks reach only about one that would be the best so far.
func Best(local, remote wire.Address, r Role, reach func(Candidate) error) (best Candidate, found bool) {
	least := math.Inf(1)
	for i := range local.Entries {
		mine := &local.Entries[i]
		if found && mine.Latency.Seconds() >= least {
			continue
		}
		theirs := remote.Index(mine.Transport)
		if theirs < 0 {
			continue
		}
		c := Candidate{i, *mine, remote.Entries[theirs]}
		if seconds := c.Seconds(r); seconds < least && c.unfit(r) == nil && reach(c) == nil {
			best, least, found = c, seconds, true
		}
	}
	return best, found
}

// An Exclusion is why one transport cannot serve a peer.
type Exclusion struct {
	Transport string
	Reason    error
}

// Exclusions are those of several transports.
type Exclusions []Exclusion

func (all Exclusions) String() string {
	reasons := make([]string, len(all))
	for i, e := range all {
		name := e.Transport + ": "
		reasons[i] = name + strings.TrimPrefix(e.Reason.Error(), name)
	}
	return strings.Join(reasons, "; ")
}

// Unreachable is the error for a peer that no transport is left for.
func (all Exclusions) Unreachable() error { return fmt.Errorf("%w (%v)", uct.ErrUnreachable, all) }
