package ucttest

import (
	"net/netip"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func limitsAreSane(m *managerWorld) {
	limits := m.manager.Limits()
	assert.NotEmpty(m, m.manager.Name())
	assert.GreaterOrEqual(m, min(limits.Request, limits.Accept, limits.Reject), uct.MinPrivateData)
	assert.NotZero(m, m.listener.Addr().Port())
}

func privateDataArrivesExactly(m *managerWorld) {
	limits := m.manager.Limits()
	for _, sizes := range [][2]int{{0, 0}, {1, 7}, {limits.Request, limits.Accept}} {
		c, s := m.request(privateData(sizes[0]))
		assert.Equal(m, string(privateData(sizes[0])), string(s.Data()))
		assert.Equal(m, m.listener.Addr(), c.RemoteAddr())
		assert.Equal(m, m.listener.Addr(), s.LocalAddr())
		assert.Equal(m, c.LocalAddr(), s.RemoteAddr())
		require.NoError(m, s.Accept(privateData(sizes[1])))
		assert.Equal(m, string(privateData(sizes[1])), string(m.expect(c.side, uct.Accepted).Data))
		assert.Empty(m, s.events, "the server heard of something before Notify")
		require.NoError(m, c.Notify())
		m.expect(s.side, uct.Established)
	}
}

func rejectionCarriesItsData(m *managerWorld) {
	for _, size := range []int{0, 5, m.manager.Limits().Reject} {
		c, s := m.request(nil)
		require.NoError(m, s.Reject(privateData(size)))
		assert.Equal(m, string(privateData(size)), string(m.expectEnd(c.side, uct.ErrRejected).Data))
		m.expectEnd(s.side, uct.ErrClosed)
	}
}

func tooMuchDataChangesNothing(m *managerWorld) {
	limits := m.manager.Limits()
	c := m.resolve()
	m.expect(c.side, uct.Resolved)
	require.Error(m, c.Request(privateData(limits.Request+1)))
	require.NoError(m, c.Request(nil))
	s := m.nextRequest()
	require.Error(m, s.Accept(privateData(limits.Accept+1)))
	require.Error(m, s.Reject(privateData(limits.Reject+1)))
	m.establish(c, s)
}

func stepsOutOfTurnChangeNothing(m *managerWorld) {
	c, s := m.request(nil)
	require.Error(m, c.Request(nil))
	require.Error(m, c.Notify())
	m.establish(c, s)
	require.Error(m, s.Accept(nil))
	require.Error(m, s.Reject(nil))
	require.Error(m, c.Notify())
	c.Disconnect()
	m.expectEnd(s.side, uct.ErrReset)
}

// A manager may learn that nobody listens only when it makes the request.
func missingListenerIsUnreachable(m *managerWorld) {
	require.NoError(m, m.listener.Close())
	c := m.resolve()
	e := m.next(c.side)
	if e.Kind == uct.Resolved {
		require.NoError(m, c.Request(nil))
		e = m.expect(c.side, uct.Ended)
	}
	require.ErrorIs(m, e.Err, uct.ErrUnreachable)
}

func takenPortIsAnError(m *managerWorld) {
	_, err := m.manager.Listen(m.listener.Addr(), uct.ListenConfig{OnRequest: m.onRequest})
	require.Error(m, err)
	require.NotErrorIs(m, err, uct.ErrNoDevice)
}

func connectionsOutliveTheirListener(m *managerWorld) {
	c, s := m.request(nil)
	require.NoError(m, m.listener.Close())
	m.establish(c, s)
}

func eitherSideMayLeaveAtAnyStep(m *managerWorld) {
	early := m.resolve()
	early.Disconnect()
	if e := m.next(early.side); e.Kind == uct.Resolved {
		m.expectEnd(early.side, uct.ErrClosed)
	} else {
		require.ErrorIs(m, e.Err, uct.ErrClosed)
	}
	for steps := range 3 {
		for _, leaves := range []struct{ client, server bool }{{true, false}, {false, true}, {true, true}} {
			c, s := m.request(nil)
			if steps > 0 {
				require.NoError(m, s.Accept(nil))
				m.expect(c.side, uct.Accepted)
			}
			if steps > 1 {
				require.NoError(m, c.Notify())
				m.expect(s.side, uct.Established)
			}
			switch {
			case leaves.client && leaves.server:
				var both sync.WaitGroup
				both.Go(c.Disconnect)
				both.Go(s.Disconnect)
				both.Wait()
				m.expectEnd(c.side, uct.ErrClosed, uct.ErrReset)
				m.expectEnd(s.side, uct.ErrClosed, uct.ErrReset)
			case leaves.client:
				c.Disconnect()
				m.expectEnd(c.side, uct.ErrClosed)
				if steps == 0 {
					_ = s.Accept(nil) // a server may learn only now that the client has gone
				}
				m.expectEnd(s.side, uct.ErrReset)
			default:
				s.Disconnect()
				m.expectEnd(s.side, uct.ErrClosed)
				m.expectEnd(c.side, uct.ErrReset)
			}
		}
	}
}

// One lock is held in every callback and every call, as a worker holds its own.
func callbacksMayTakeEveryStep(m *managerWorld) {
	const clients = 32
	var mu sync.Mutex
	established, ends := 0, make(chan error, 2*clients)
	address := m.listener.Addr()
	require.NoError(m, m.listener.Close())
	var err error
	m.listener, err = m.manager.Listen(netip.AddrPortFrom(address.Addr(), 0), uct.ListenConfig{OnRequest: func(in uct.Incoming) uct.Observer {
		mu.Lock()
		defer mu.Unlock()
		assert.NoError(m, in.Accept(in.Data()))
		return func(e uct.Event) {
			mu.Lock()
			defer mu.Unlock()
			if e.Kind == uct.Ended {
				ends <- e.Err
				return
			}
			established++
			in.Disconnect()
		}
	}})
	require.NoError(m, err)
	for i := range byte(clients) {
		var out uct.Outgoing
		mu.Lock()
		out = m.manager.Resolve(m.listener.Addr(), func(e uct.Event) {
			mu.Lock()
			defer mu.Unlock()
			switch e.Kind {
			case uct.Resolved:
				assert.NoError(m, out.Request([]byte{i})) //nolint:testifylint // require must not run on the manager's goroutine
			case uct.Accepted:
				assert.Equal(m, []byte{i}, e.Data)
				assert.NoError(m, out.Notify())
			default:
				ends <- e.Err
			}
		})
		mu.Unlock()
	}
	for range 2 * clients {
		require.Error(m, receive(m.T, ends))
	}
	assert.Equal(m, clients, established)
}

func undecidedRequestHoldsUpNoOther(m *managerWorld) {
	firstClient, firstServer := m.request(nil)
	m.establish(m.request(nil))
	m.establish(firstClient, firstServer)
}
