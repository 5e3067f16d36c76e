//go:build rdma && linux

package rdmacm

import (
	"net/netip"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func TestContract(t *testing.T) {
	if !hasDevices() {
		t.Skip("run this in testbeds/with-rdma")
	}
	ucttest.RunManager(t, Manager{}, netip.MustParseAddr("10.77.0.1"))
}

func TestRouteHasTheTrafficClassThatWasAskedFor(t *testing.T) {
	if !hasDevices() {
		t.Skip("run this in testbeds/with-rdma")
	}
	t.Setenv("GORUN_RDMA_TRAFFIC_CLASS", "106")
	c := &connection{remote: netip.MustParseAddrPort("10.77.0.1:7000")}
	require.NoError(t, c.start())
	defer c.id.close()
	for _, want := range []eventKind{addressResolved, routeResolved} {
		e, err := c.id.next()
		require.NoError(t, err)
		require.Equal(t, want, e.kind)
		c.advance(e)
	}
	assert.EqualValues(t, 106, c.id.trafficClass())
}

func TestAddressWithNoDeviceIsLeftToAnotherManager(t *testing.T) {
	address := netip.MustParseAddrPort("127.0.0.1:0")
	_, err := Manager{}.Listen(address, uct.ListenConfig{})
	require.ErrorIs(t, err, uct.ErrNoDevice)
	events := make(chan uct.Event, 1)
	Manager{}.Resolve(address, func(e uct.Event) { events <- e })
	assert.ErrorIs(t, (<-events).Err, uct.ErrUnreachable)
}

func TestEachErrorEventHasItsCause(t *testing.T) {
	for cause, events := range map[error][]event{
		uct.ErrUnreachable: {{kind: addressError}, {kind: routeError}, {kind: unreachable}, {kind: rejected, status: noSuchService}},
		uct.ErrTimedOut:    {{kind: unreachable, status: -int(syscall.ETIMEDOUT)}},
		uct.ErrRejected:    {{kind: rejected, data: frame(nil)}},
		uct.ErrReset:       {{kind: rejected, data: []byte{0}}, {kind: disconnected}, {kind: connectError}, {kind: deviceRemoved}, {kind: connectResponse}},
	} {
		for _, e := range events {
			assert.ErrorIs(t, e.failure(), cause, "%v", e.kind)
		}
	}
}

func TestListenerOutlastsFailedReadsAndTellsWhyItStops(t *testing.T) {
	type read struct {
		kind eventKind
		err  error
	}
	reads := []read{{err: syscall.ENOMEM}, {err: syscall.ENOMEM}, {kind: established}, {kind: connectRequest}, {err: os.ErrDeadlineExceeded}, {kind: deviceRemoved}}
	next := func() (event, error) {
		r := reads[0]
		reads = reads[1:]
		return event{kind: r.kind}, r.err
	}
	var told []error
	for _, want := range []bool{true, false, false} {
		_, ok := awaitRequest(next, func(err error) { told = append(told, err) })
		require.Equal(t, want, ok)
	}
	assert.Equal(t, []error{syscall.ENOMEM, errDeviceRemoved}, told)
}

func FuzzUnframe(f *testing.F) {
	f.Add([]byte{2, 7, 0})
	f.Fuzz(func(t *testing.T, padded []byte) {
		if data, ok := unframe(padded); ok {
			assert.Equal(t, padded[:1+len(data)], frame(data))
		}
	})
}
