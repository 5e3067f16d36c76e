package ucttest

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
)

var managerChecks = []func(*managerWorld){
	limitsAreSane, privateDataArrivesExactly, rejectionCarriesItsData, tooMuchDataChangesNothing,
	stepsOutOfTurnChangeNothing, missingListenerIsUnreachable, takenPortIsAnError, connectionsOutliveTheirListener,
	eitherSideMayLeaveAtAnyStep, callbacksMayTakeEveryStep, undecidedRequestHoldsUpNoOther,
}

// RunManager checks a connection manager's whole contract, and that nothing leaks.
// It listens at ip, an address of this host that the manager serves. No other test may run meanwhile.
func RunManager(t *testing.T, manager uct.Manager, ip netip.Addr) {
	goroutines, descriptors := goleak.IgnoreCurrent(), leak.Descriptors()
	for _, check := range managerChecks {
		name := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) {
			m := &managerWorld{T: t, manager: manager, requests: make(chan *server, 64)}
			var err error
			m.listener, err = manager.Listen(netip.AddrPortFrom(ip, 0), uct.ListenConfig{OnRequest: m.onRequest})
			require.NoError(t, err)
			defer m.close()
			check(m)
		})
	}
	for deadline := time.Now().Add(patience); leak.Descriptors() > descriptors; time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "descriptors were left open")
	}
	goleak.VerifyNone(t, goroutines)
}

// A managerWorld is a listener, and the connections that one check makes to it.
type managerWorld struct {
	*testing.T
	manager  uct.Manager
	listener uct.Listener
	requests chan *server
	parties  []*side
}

// A side records the events of a client or a server.
type side struct {
	connection uct.Connection
	events     chan uct.Event
	ended      bool
}

type client struct {
	uct.Outgoing
	*side
}

type server struct {
	uct.Incoming
	*side
}

func newSide() *side { return &side{events: make(chan uct.Event, 16)} }

func (p *side) observe(e uct.Event) { p.events <- e }

func (m *managerWorld) onRequest(in uct.Incoming) uct.Observer {
	s := &server{in, newSide()}
	s.connection = in
	m.requests <- s
	return s.observe
}

func (m *managerWorld) next(p *side) uct.Event {
	m.Helper()
	e := receive(m.T, p.events)
	p.ended = e.Kind == uct.Ended
	return e
}

func receive[T any](t *testing.T, from <-chan T) (item T) {
	t.Helper()
	select {
	case item = <-from:
	case <-time.After(patience):
		require.FailNow(t, "the manager reported nothing")
	}
	return item
}

func (m *managerWorld) expect(p *side, kind uct.EventKind) uct.Event {
	m.Helper()
	e := m.next(p)
	require.Equal(m, kind, e.Kind, "%v", e.Err)
	return e
}

// expectEnd checks that the next event is the end, and has exactly one of the causes.
func (m *managerWorld) expectEnd(p *side, allowed ...error) uct.Event {
	m.Helper()
	e := m.expect(p, uct.Ended)
	var causes []error
	for _, cause := range []error{uct.ErrClosed, uct.ErrRejected, uct.ErrUnreachable, uct.ErrReset, uct.ErrTimedOut} {
		if errors.Is(e.Err, cause) {
			causes = append(causes, cause)
		}
	}
	require.Len(m, causes, 1, "%v", e.Err)
	require.Contains(m, allowed, causes[0], "%v", e.Err)
	return e
}

func (m *managerWorld) resolve() *client {
	c := &client{side: newSide()}
	c.Outgoing = m.manager.Resolve(m.listener.Addr(), c.observe)
	c.connection = c.Outgoing
	m.parties = append(m.parties, c.side)
	return c
}

func (m *managerWorld) nextRequest() *server {
	s := receive(m.T, m.requests)
	m.parties = append(m.parties, s.side)
	return s
}

func (m *managerWorld) request(data []byte) (*client, *server) {
	c := m.resolve()
	m.expect(c.side, uct.Resolved)
	require.NoError(m, c.Request(data))
	return c, m.nextRequest()
}

func (m *managerWorld) establish(c *client, s *server) {
	require.NoError(m, s.Accept(nil))
	m.expect(c.side, uct.Accepted)
	require.NoError(m, c.Notify())
	m.expect(s.side, uct.Established)
}

// close ends every connection, and checks that nothing followed an end.
func (m *managerWorld) close() {
	require.NoError(m, m.listener.Close())
	for len(m.requests) > 0 {
		m.nextRequest()
	}
	for _, p := range m.parties {
		p.connection.Disconnect()
		for !p.ended {
			m.next(p)
		}
	}
	for _, p := range m.parties {
		assert.Empty(m, p.events, "an event came after Ended")
	}
}

// privateData ends in a zero, which a manager must tell from padding.
func privateData(size int) []byte {
	data := bytes.Repeat([]byte{byte(size) | 1}, size)
	clear(data[max(0, size-1):])
	return data
}
