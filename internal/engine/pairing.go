package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A wireUpMessage travels on the auxiliary lane, with its step in the header.
//
//	| name length 1 | transport's name | endpoint address, or the reason for a decline |
type wireUpMessage struct {
	step      wireUpStep
	transport string
	body      []byte
}

func (m wireUpMessage) encode() (uct.Header, []byte) {
	return uct.Header{A: uint64(m.step)}, slices.Concat([]byte{byte(len(m.transport))}, []byte(m.transport), m.body)
}

func decodeWireUp(h uct.Header, payload []byte) (wireUpMessage, error) {
	if h.A < uint64(request) || h.A > uint64(decline) || len(payload) == 0 || len(payload) <= int(payload[0]) {
		return wireUpMessage{}, violation("wire-up step %d with %d bytes", h.A, len(payload))
	}
	nameEnd := 1 + int(payload[0])
	return wireUpMessage{step: wireUpStep(h.A), transport: string(payload[1:nameEnd]), body: payload[nameEnd:]}, nil
}

func (ep *Endpoint) onWireUp(h uct.Header, payload []byte) error {
	m, err := decodeWireUp(h, payload)
	if err != nil {
		return err
	}
	w := ep.worker
	index := slices.IndexFunc(w.carriers, func(c *carrier) bool { return c.name == m.transport && c.abilities&pairsEndpoints != 0 })
	if index < 0 {
		return violation("wire-up of %q, which this worker does not offer", m.transport)
	}
	l := ep.lanes[index]
	if l == nil {
		l = ep.newLane(w.carriers[index])
		l.wireUp = &wireUp{leads: w.id < ep.peer.Worker}
	}
	if l.wireUp == nil {
		return violation("wire-up of %q, which is connected by interface", m.transport)
	}
	l.advanceWireUp(m)
	return nil
}

// advanceWireUp gives the state machine an event, and carries out its actions.
func (l *lane) advanceWireUp(event wireUpMessage) {
	ep := l.endpoint
	actions := l.wireUp.advance(event.step)
	if err := l.pair(actions, event.body); err != nil {
		l.abort(err)
		return
	}
	if actions.send != noStep {
		m := wireUpMessage{step: actions.send, transport: l.carrier.name}
		if m.step == decline {
			m.body = []byte(l.failure.Error())
		} else if paired, ok := l.link.(uct.PairedEndpoint); ok && m.step != acknowledge {
			m.body = paired.Address()
		}
		h, payload := m.encode()
		ep.post(msgWireUp, h, payload)
		ep.checkAuxiliary()
	}
	if actions.fail {
		l.abort(fmt.Errorf("the peer gave up: %s", event.body))
	}
	l.checkReady()
}

func (l *lane) pair(actions wireUpActions, remote []byte) error {
	if pairer, ok := l.carrier.Interface.(uct.Pairer); ok && actions.open {
		link, err := pairer.NewEndpoint(l.endpoint.peer, l.receiver())
		if err != nil {
			return err
		}
		l.link = link
	}
	if paired, ok := l.link.(uct.PairedEndpoint); ok && actions.pair {
		return paired.Pair(remote)
	}
	return nil
}

// checkAuxiliary gives up the lanes that are being wired up, if no transport is left for that.
func (ep *Endpoint) checkAuxiliary() {
	route := &ep.routes[auxiliaryRole]
	if route.lane == nil || route.lane.carrier != nil || ep.redials(auxiliaryRole) {
		return
	}
	cause := errors.New("no transport can carry its wire-up: " + unreachable(route.excluded).Error())
	ep.worker.addChore(func() {
		for _, l := range ep.lanes {
			if l != nil && l.wireUp != nil && l.wireUp.state != wired {
				l.abort(cause)
			}
		}
	})
}
