//go:build rdma && linux

package rdma

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/qos"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
	"github.com/gorun-mpi/gorun/transport/uct/ucttest"
)

func needDevice(t *testing.T) {
	if _, err := findPorts(); err != nil {
		t.Skip("run this in testbeds/with-rdma: ", err)
	}
}

func TestContract(t *testing.T) {
	needDevice(t)
	ucttest.Run(t, Transport{})
}

func TestAccessContract(t *testing.T) {
	needDevice(t)
	ucttest.RunAccess(t, Transport{})
}

func TestEncryptionIsRefused(t *testing.T) {
	_, err := Transport{}.Open(uct.Config{Encrypt: true})
	assert.ErrorIs(t, err, uct.ErrCannotEncrypt)
}

func TestFastestAllowedPortAndRoutableGIDAreChosen(t *testing.T) {
	gid := func(index uint8, ip string, v2 bool) verbs.GID {
		return verbs.GID{Index: index, Raw: netip.MustParseAddr(ip).As16(), RoCEv2: v2}
	}
	ports := rank([]verbs.Port{
		{Device: "roce", Number: 1, Ethernet: true, Width: 1, Speed: 32, GIDs: []verbs.GID{
			gid(0, "fe80::1", false), gid(1, "fe80::1", true), gid(2, "10.0.0.1", false), gid(3, "10.0.0.1", true),
		}},
		{Device: "ib", Number: 1, Width: 2, Speed: 64, GIDs: []verbs.GID{gid(0, "fe80::2", false)}},
	})
	for i := range ports {
		ports[i].findNames()
	}
	best, err := choose(ports, nil)
	require.NoError(t, err)
	assert.Equal(t, "ib", best.Device)
	for _, rule := range []string{"roce", "roce:1", "10.0.0.0/8", "10.0.0.1"} {
		p, err := choose(ports, []string{rule})
		require.NoError(t, err)
		assert.EqualValues(t, 3, p.gid.Index)
	}
	_, err = choose(ports, []string{"eth9"})
	assert.ErrorContains(t, err, "eth9")
}

func TestRoutingHeaderIsUsedIfEitherPortNeedsIt(t *testing.T) {
	for _, needs := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		local := newRegistrar(&verbs.Device{}, port{Port: verbs.Port{Global: needs[0]}}, qos.Marks{})
		remote, err := decodeSite(port{Port: verbs.Port{Global: needs[1]}}.site().encode())
		require.NoError(t, err)
		assert.Equal(t, needs[0] || needs[1], local.pathTo(address{site: remote}, qpEnd{}, qpEnd{}, 0).Global)
	}
}

func TestSlotsAreRegisteredAtTheirTrueAddress(t *testing.T) {
	needDevice(t)
	ports, _ := findPorts()
	device, err := verbs.Open(ports[0].Device)
	require.NoError(t, err)
	defer device.Close()
	b, err := newBlock(device, 1)
	require.NoError(t, err)
	defer b.close()
	assert.EqualValues(t, reflect.ValueOf(b.memory).Pointer(), b.region.Address)
}

func openIface(t *testing.T) (*iface, error) {
	needDevice(t)
	bell, err := uct.NewBell()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, bell.Close()) })
	opened, err := Transport{}.Open(uct.Config{Worker: 1, Bell: bell})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	return opened.(*iface), nil
}

// selfConnected returns a queue pair that writes to itself.
func selfConnected(t *testing.T, f *iface) *verbs.QueuePair {
	qp, err := f.device.NewQueuePair(f.messageQP(0))
	require.NoError(t, err)
	t.Cleanup(qp.Close)
	end := endOf(qp)
	require.NoError(t, qp.Connect(f.pathTo(f.own, end, end, verbs.RemoteWrite)))
	return qp
}

func TestQueuePairsCarryTheMarksThatWereAskedFor(t *testing.T) {
	t.Setenv("GORUN_RDMA_TRAFFIC_CLASS", "106")
	t.Setenv("GORUN_RDMA_SERVICE_LEVEL", "3")
	f, err := openIface(t)
	require.NoError(t, err)
	class, err := selfConnected(t, f).TrafficClass()
	require.NoError(t, err)
	assert.EqualValues(t, 106, class)
	assert.EqualValues(t, 3, f.pathTo(f.own, qpEnd{}, qpEnd{}, 0).Marks.ServiceLevel) // Soft-RoCE keeps none

	t.Setenv("GORUN_RDMA_SERVICE_LEVEL", "16")
	_, err = openIface(t)
	assert.ErrorIs(t, err, uct.ErrConfig)
}

func TestNoCompletionIsLostWhenEverySendQueueFills(t *testing.T) {
	f, err := openIface(t)
	require.NoError(t, err)
	var pairs []*verbs.QueuePair
	for range firstCompletions/sendDepth + 8 {
		pairs = append(pairs, selfConnected(t, f))
	}
	require.Equal(t, 2, f.completions.Parts())
	require.NoError(t, f.completions.Arm())
	for i, qp := range slices.Backward(pairs) {
		for range sendDepth {
			require.NoError(t, qp.Post([]verbs.Request{{Opcode: verbs.Write, Flags: verbs.Signalled}}, nil))
		}
		if i == len(pairs)-1 {
			event := []unix.PollFd{{Fd: int32(f.completions.Descriptor()), Events: unix.POLLIN}}
			require.Eventually(t, func() bool { n, _ := unix.Poll(event, 0); return n == 1 }, time.Minute, time.Millisecond, "the last part wakes a sleeper")
		}
	}
	left := len(pairs) * sendDepth
	for deadline := time.Now().Add(time.Minute); left > 0 && time.Now().Before(deadline); {
		for _, c := range f.completions.Poll() {
			require.Equal(t, verbs.Success, c.Status)
			left--
		}
	}
	assert.Zero(t, left)
	assert.NoError(t, f.device.Fault())
}

func TestClosedQueuePairsGiveTheirRoomBack(t *testing.T) {
	f, err := openIface(t)
	require.NoError(t, err)
	for range 2 * firstCompletions / sendDepth {
		qp, err := f.device.NewQueuePair(f.messageQP(0))
		require.NoError(t, err)
		qp.Close()
	}
	assert.Equal(t, 1, f.completions.Parts())
}

func FuzzDecoders(f *testing.F) {
	f.Add(address{mtu: 3}.encode())
	f.Add(remoteKey{1, 2}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if a, err := decodeAddress(b); err == nil {
			assert.Equal(t, b, a.encode())
		}
		if k, err := decodeRemoteKey(b); err == nil {
			assert.Equal(t, b, k.encode())
		}
		if frame, payload, ok := decodeFrame(b); ok {
			again := make([]byte, frameSize)
			frame.encode(again)
			assert.Equal(t, b, append(again, payload...))
		}
	})
}
