package lane

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// This file carries out the actions of [wireup.Pairing], for transports that connect endpoint to endpoint.

func (s *Set) newPairedLane(index int) *Lane {
	l := s.newLane(index)
	l.pairing = &wireup.Pairing{Leads: s.local.config.Worker < s.Peer.Worker}
	return l
}

// OnPairing takes a step from the peer.
func (s *Set) OnPairing(p wire.Packet) error {
	m, err := wire.DecodePairing(p)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(s.local.Address.Entries, func(e wire.Entry) bool {
		return e.Transport == m.Transport && e.Abilities&wire.PairsEndpoints != 0
	})
	if index < 0 {
		return wire.Violation("wire-up of %q, which this worker cannot pair", m.Transport)
	}
	l := s.lanes[index]
	if l == nil {
		l = s.newPairedLane(index)
	}
	if l.pairing == nil {
		return wire.Violation("wire-up of %q, which is connected by interface", m.Transport)
	}
	l.advancePairing(m)
	return nil
}

func (l *Lane) advancePairing(event wire.Pairing) {
	actions := l.pairing.Advance(event.Step)
	if err := l.pair(actions, event.Body); err != nil {
		l.abort(err)
		return
	}
	if actions.Send != 0 {
		m := wire.Pairing{Step: actions.Send, Transport: l.Transport}
		if m.Step == wire.Decline {
			m.Body = []byte(l.failure.Error())
		} else if paired, ok := l.Link.(uct.PairedEndpoint); ok && m.Step != wire.Acknowledge {
			m.Body = paired.Address()
		}
		l.set.Post(wireup.Auxiliary, m.Encode())
		l.set.checkAuxiliary()
	}
	if actions.Fail {
		l.abort(fmt.Errorf("the peer gave up: %s", event.Body))
	}
	l.checkReady()
}

func (l *Lane) pair(actions wireup.PairingActions, remote []byte) error {
	if pairer, ok := l.set.local.open[l.Index].(uct.Pairer); ok && actions.Open {
		link, err := pairer.NewEndpoint(l.set.Peer, l.set.owner.Receiver(l))
		if err != nil {
			return err
		}
		l.Link = link
	}
	if paired, ok := l.Link.(uct.PairedEndpoint); ok && actions.Pair {
		return paired.Pair(remote)
	}
	return nil
}

// checkAuxiliary gives up the lanes that are being wired up, if no transport is left for that.
func (s *Set) checkAuxiliary() {
	route := &s.routes[wireup.Auxiliary]
	if route.lane == nil || !route.lane.isStub() || s.redials(wireup.Auxiliary) {
		return
	}
	cause := errors.New("no transport can carry its wire-up: " + route.excluded.Unreachable().Error())
	s.local.driver.Defer(func() {
		for _, l := range s.lanes {
			if l != nil && l.pairing != nil && !l.pairing.Wired() {
				l.abort(cause)
			}
		}
	})
}
