package engine

import (
	"cmp"
	"errors"
	"slices"
)

// A role is a job for a lane. One lane may have several.
type role uint8

const (
	// matchedRole carries all that must stay in order: tagged and active messages, and the protocol's own.
	matchedRole role = iota
	// bulkRole carries the payloads of rendezvous.
	bulkRole
	// auxiliaryRole carries the wire-up of lanes that connect endpoint to endpoint.
	auxiliaryRole
	roles
)

func (r role) String() string { return [roles]string{"messages", "bulk", "wire-up"}[r] }

// A candidate is a transport that both sides have, and that can reach the peer.
type candidate struct {
	carrier *carrier
	remote  addressEntry
}

// seconds estimates how long the role's typical message takes. The lowest wins.
func (c candidate) seconds(r role) float64 {
	size := 64.0
	if r == bulkRole {
		size = 1 << 20
	}
	local := c.carrier.attributes
	return max(local.Latency, c.remote.latency).Seconds() + size/max(1, min(local.Bandwidth, c.remote.bandwidth))
}

func (c candidate) bothCan(a abilities) bool { return c.carrier.abilities&c.remote.abilities&a != 0 }

var (
	errNotAllowed     = errors.New("it is not among the allowed transports")
	errPeerLacksIt    = errors.New("the peer has not opened it")
	errPeerForbidsIt  = errors.New("the peer does not allow it")
	errNoCommonManner = errors.New("the two sides have no way to connect it in common")
	errNeedsWireUp    = errors.New("it needs wire-up itself")
)

// unfit says why the candidate cannot have the role, or returns nil.
func (c candidate) unfit(r role) error {
	switch {
	case r == auxiliaryRole && !c.bothCan(connectsToInterface):
		return errNeedsWireUp
	case r == auxiliaryRole:
		return nil
	case c.carrier.abilities&carriesData == 0:
		return errNotAllowed
	case c.remote.abilities&carriesData == 0:
		return errPeerForbidsIt
	case !c.bothCan(connectsToInterface | pairsEndpoints):
		return errNoCommonManner
	default:
		return nil
	}
}

// shortlist returns the transports that can have the role towards a peer, best first, and why the others cannot.
func (w *Worker) shortlist(peer address, r role) ([]candidate, []exclusion) {
	var fit []candidate
	excluded := slices.Clone(w.unopened)
	for _, carrier := range w.carriers {
		remote, found := peer.entry(carrier.name)
		c, reason := candidate{carrier, remote}, errPeerLacksIt
		if found {
			reason = c.unfit(r)
		}
		if reason == nil {
			reason = carrier.Reach(peer.worker, remote.address)
		}
		if reason != nil {
			excluded = append(excluded, exclusion{carrier.name, reason})
		} else {
			fit = append(fit, c)
		}
	}
	slices.SortStableFunc(fit, func(a, b candidate) int { return cmp.Compare(a.seconds(r), b.seconds(r)) })
	return fit, excluded
}
