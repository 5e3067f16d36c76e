package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A recordingLink takes every packet, and keeps it without its payload.
type recordingLink struct {
	sinkEndpoint
	packets []wire.Packet
}

func (r *recordingLink) Send(id uct.MessageID, h uct.Header, _ []byte) error {
	r.packets = append(r.packets, wire.Packet{ID: id, Header: h})
	return nil
}

// Each message is sent twice from the same state: by the short cut, and then through chooseProtocol.
func TestWhatSendAtOnceTakesChooseProtocolWouldSendEagerly(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		channels := []*Channel{a.ch, a.channel(2, Unmetered), a.channel(3, Control)}
		catchUp(a, b)
		a.driver.Lock()
		defer a.driver.Unlock()
		ep, l, link := a.peer, a.peer.lanes.Current(wireup.Messages), &recordingLink{}
		defer func(own uct.Endpoint) { l.Link, a.handlers.running = own, 0 }(l.Link)
		l.Link, a.handlers.running = link, 1
		ep.post(wire.Packet{ID: wire.WakeUpID}) // leaves the lane clear

		random, taken, drawn := rand.New(rand.NewPCG(1, 1)), 0, 0
		near := func(edges ...int) int { return max(0, edges[random.IntN(len(edges))]+random.IntN(3)-1) }
		compare := func(ActiveMessage) {
			ch, id := channels[random.IntN(len(channels))], uct.MessageID(random.IntN(2))
			size := near(0, 8, l.MaxCopy, lane.MinEager, l.MaxEager)
			var before flow.Credit
			before.Add(near(0, flow.Cost(size), flow.MaxCredit), false)
			before.Add(near(0, flow.Cost(size)), true)

			ep.credit, link.packets = before, nil
			if ch.sendAtOnce(ep, id, tag(1), content(0, size)) == nil {
				require.Empty(t, link.packets)
				return
			}
			left := ep.credit.Available()
			ep.credit = before
			op := ch.newOperation(Sending, ep, tag(1), content(0, size))
			op.startSend(id, false)
			require.Equal(t, []wire.Packet{link.packets[0], link.packets[0]}, link.packets, "%d bytes with %+v", size, before)
			require.Equal(t, done, op.state)
			require.Equal(t, left, ep.credit.Available())
			if taken++; ch == a.ch && flow.Cost(size) > before.Available() {
				drawn++
			}
		}
		for range 300 {
			compare(ActiveMessage{})
			callHandler(compare, ActiveMessage{})
		}
		require.Greater(t, taken, 100)
		require.Positive(t, drawn, "no handler drew on its own credit")
	})
}
