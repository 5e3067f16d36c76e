package ucttest

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func everySizeArrivesInOrder(w *world) {
	x, y := w.joinTwo()
	attributes := x.node.Attributes()
	var sizes []int
	for size := range 300 {
		sizes = append(sizes, size)
	}
	edges := []int{attributes.MaxShort + 1, attributes.MaxCopy}
	for size := 512; size <= 512<<10; size *= 2 {
		edges = append(edges, size)
	}
	for _, edge := range edges {
		sizes = append(sizes, edge-1, edge, 0, edge+1, 1)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		sizes = append(sizes, random.IntN(1<<random.IntN(17)))
	}
	var messages []message
	for i, size := range append(sizes, longest) {
		messages = append(messages, sample(i, size))
	}
	x.send(messages...)
	y.receive(messages...)
	y.send(messages...)
	x.receive(messages...)

	err := x.Send(0, uct.Header{}, make([]byte, attributes.MaxCopy+1))
	require.Error(w, err)
	assert.NotErrorIs(w, err, uct.ErrBusy, "a message above MaxCopy never fits")
}

func streamResumesFromAnotherCopy(w *world) {
	x, y := w.joinTwo()
	var messages []message
	for i, size := range []int{1, 100, longest, 20_000, 1, longest} {
		m := sample(i, size)
		messages = append(messages, m)
		copies, sent := [2][]byte{make([]byte, size), make([]byte, size)}, 0
		w.until("the stream's end", func() bool {
			copies[0], copies[1] = copies[1], copies[0]
			copy(copies[0][sent:], m.payload[sent:])
			total, err := x.Stream(m.id, m.header, copies[0], sent)
			clear(copies[0][sent:]) // the endpoint keeps no reference
			require.True(w, sent <= total && total <= size, "the total went from %d to %d of %d", sent, total, size)
			require.True(w, err == nil && total == size || err == uct.ErrBusy && total < size, "%d of %d bytes gave %v", total, size, err)
			sent = total
			return err == nil
		})
	}
	y.receive(messages...)
}

func receiverChoosesEveryBuffer(w *world) {
	x, y := w.joinTwo()
	m := sample(1, 200_000+x.node.Attributes().MaxCopy)

	// Short buffers, each at a new place. What is before an offset is in the last one.
	var last []byte
	lastOffset := 0
	y.buffer = func(offset int) []byte {
		require.LessOrEqual(w, offset-lastOffset, len(last))
		copy(y.partial.payload[lastOffset:offset], last)
		last, lastOffset = make([]byte, 1+offset%5003), offset
		return last
	}
	x.send(m)
	w.until("the message", func() bool { return len(y.received) == 1 })
	copy(y.received[0].payload[lastOffset:], last)
	y.receive(m)

	// No buffer: that message is dropped, and the next is whole.
	y.buffer = func(int) []byte { return nil }
	x.send(m)
	y.receive(message{m.id, m.header, make([]byte, len(m.payload))})
	y.buffer = nil
	x.send(m)
	y.receive(m)
}

// fill sends with no Progress until there is no room. The last message is not all taken.
func (e *end) fill(size int) (messages []message, sent int) {
	for total := 0; ; total += size + 32 {
		require.Less(e.node.world, total, 256<<20, "the endpoint takes messages without bound")
		messages, sent = append(messages, sample(len(messages), size)), 0
		if !e.try(messages[len(messages)-1], &sent) {
			return messages, sent
		}
	}
}

func backPressureLosesNothing(w *world) {
	x, y := w.joinTwo()
	for _, size := range []int{200, x.node.Attributes().MaxCopy, 100_000} {
		messages, sent := x.fill(size)
		if sent == 0 { // nothing of the last was taken, so another may take its place
			messages[len(messages)-1] = sample(0, 5)
		}
		w.until("room", func() bool { return x.try(messages[len(messages)-1], &sent) })
		y.receive(messages...)
	}
}

func progressPushesOutWhatWasHeld(w *world) {
	x, y := w.joinTwo()
	require.NoError(w, x.Flush())
	x.send(sample(1, 8))
	y.receive(sample(1, 8))

	x.send(sample(2, 8))
	if x.node.Attributes().Batches {
		x.flush()
	}
	y.node.sleepUntil("a message that needs no more help", func() bool { return len(y.received) == 1 })
	y.receive(sample(2, 8))
}

func linksAreIndependent(w *world) {
	a, b := w.openTwo()
	x1, y1 := w.join(a, b, 1)
	x2, y2 := w.join(a, b, 1<<63)
	x1.send(sample(1, 10))
	x2.send(sample(2, 20))
	y2.receive(sample(2, 20))
	y1.receive(sample(1, 10))
	x1.close()
	exchange(x2, y2)
}

func onePeerHasOneEndpoint(w *world) {
	x, y := w.joinTwo()
	var err error
	if w.pairing {
		_, err = x.node.Interface.(uct.Pairer).NewEndpoint(x.peer, x)
	} else {
		_, err = x.node.Connect(x.peer, y.node.Address(), x)
	}
	require.Error(w, err)
	exchange(x, y)
}

func callbacksMaySend(w *world) {
	a, b := w.openTwo()
	x, far := w.begin(a, b, 0)
	x.after = func(string) { x.send(sample(0, 0)); x.after = nil } // from Connected
	w.until("the first message", func() bool { return far() != nil && len(far().received) == 1 })
	y := far()
	y.receive(sample(0, 0))

	const rounds = 200
	count := 0
	for _, e := range []*end{x, y} {
		e.after = func(callback string) {
			if callback == "Deliver" || callback == "Complete" {
				got := e.received[len(e.received)-1]
				assert.True(w, bytes.Equal(sample(count, count).payload, got.payload))
				if count++; count < rounds {
					assert.True(w, e.try(sample(count, count), new(int)))
				}
			}
		}
	}
	x.send(sample(0, 0))
	w.until("the last reply", func() bool { return count == rounds })
}

// An end reports any callback that comes after it has closed.
func callbacksMayClose(w *world) {
	a, b := w.openTwo()
	bystanderX, bystanderY := w.join(a, b, 100)
	for link, when := range []string{"Deliver", "Announce", "Buffer", "Complete"} {
		x, y := w.join(a, b, uint64(link))
		y.after = func(callback string) {
			if callback == when {
				y.close()
			}
		}
		// Sends may fail as soon as the far side has closed.
		long := sample(1, 3*a.Attributes().MaxCopy)
		for range 2 {
			_ = x.Send(0, uct.Header{}, nil)
			sent, err := 0, uct.ErrBusy
			w.until("room", func() bool { sent, err = x.Stream(long.id, long.header, long.payload, sent); return err != uct.ErrBusy })
		}
		w.until(when, func() bool { return y.closed })
		if x != y {
			x.after = func(string) { x.Close() } // from Failed
			require.ErrorIs(w, x.awaitFailure(), uct.ErrClosed)
		}
	}
	x, _ := w.begin(a, b, 50)
	x.after = func(string) { x.close() } // from Connected
	w.until("Connected", func() bool { return x.closed })
	exchange(bystanderX, bystanderY)
}

func closedEndpointRefusesSends(w *world) {
	x, _ := w.joinTwo()
	x.close()
	x.Close()
	x.requireClosed()
}

func (e *end) requireClosed() {
	w := e.node.world
	require.ErrorIs(w, e.Send(0, uct.Header{}, nil), uct.ErrClosed)
	_, err := e.Stream(0, uct.Header{}, noise()[:100_000], 0)
	require.ErrorIs(w, err, uct.ErrClosed)
	require.ErrorIs(w, e.Flush(), uct.ErrClosed)
}

// A counter is a receiver that allocates nothing.
type counter struct {
	connected bool
	messages  int
	room      [64 << 10]byte
}

func (c *counter) Connected()                                { c.connected = true }
func (c *counter) Deliver(uct.MessageID, uct.Header, []byte) { c.messages++ }
func (c *counter) Announce(uct.MessageID, uct.Header, int)   {}
func (c *counter) Buffer(int) []byte                         { return c.room[:] }
func (c *counter) Complete()                                 { c.messages++ }
func (c *counter) Failed(error)                              {}

func messagesAllocateNothing(w *world) {
	if w.encrypted && race.Enabled {
		w.Skip("package tls pools its buffers, and under the race detector pools drop them at random")
	}
	a, b := w.openTwo()
	sink := new(counter)
	sender := sink.join(w, a, b)
	x := &end{Endpoint: sender, node: a}
	for _, size := range []int{8, a.Attributes().MaxCopy, 200_000} {
		m := sample(0, size)
		roundTrip := func() {
			want, sent, taken := sink.messages+1, 0, false
			for sink.messages < want {
				taken = taken || x.try(m, &sent)
				a.progress()
				b.progress()
			}
		}
		roundTrip()
		allowed := 0
		if w.encrypted {
			allowed = 2 + size/(16<<10)
		}
		assert.LessOrEqual(w, int(testing.AllocsPerRun(100, roundTrip)), allowed, "allocations for a message of %d bytes", size)
	}
}

// join connects a to b with c as b's receiver, and returns a's endpoint.
func (c *counter) join(w *world, a, b *node) uct.Endpoint {
	if w.pairing {
		x, left := a.newPaired(b, 0)
		right, err := b.Interface.(uct.Pairer).NewEndpoint(uct.Peer{Worker: a.id}, c)
		require.NoError(w, err)
		require.NoError(w, left.Pair(right.Address()))
		require.NoError(w, right.Pair(left.Address()))
		w.until("a connection", func() bool { return c.connected && x.connected })
		return left
	}
	endpoint, err := b.Connect(uct.Peer{Worker: a.id}, a.Address(), c)
	require.NoError(w, err)
	w.until("a connection", func() bool { return c.connected && (a == b || len(a.accepted) == 1) })
	if a == b {
		return endpoint
	}
	return a.accepted[0].Endpoint
}
