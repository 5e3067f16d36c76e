//go:build rdma && linux

package ucp

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/rdmacm"
)

// Librdmacm keeps devices open from its first use on, which must come before leaks are counted.
func init() {
	if l, err := (rdmacm.Manager{}).Listen(netip.AddrPort{}, uct.ListenConfig{}); err == nil {
		_ = l.Close()
	}
}

func TestRDMAManagerIsTriedFirstAndTCPWhereThereIsNoDevice(t *testing.T) {
	if !enginetest.HasRDMA() {
		t.Skip("run this in testbeds/with-rdma")
	}
	for address, want := range map[string]string{"10.77.0.1:0": "rdmacm", "127.0.0.1:0": "tcp"} {
		var sides [2]*side
		for i := range sides {
			w, err := NewWorker(configOf(enginetest.OverRDMA))
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, w.Close()) })
			sides[i] = &side{Worker: w, t: t, ctx: t.Context()}
		}
		l, err := sides[0].Listen(address)
		require.NoError(t, err)
		s := server{sides[0], l}
		ep := sides[1].dial(s)
		s.accept()
		require.NoError(t, ep.Ready(t.Context()))
		assert.Equal(t, want, locked(sides[1], func() string { return ep.session.manager.Name() }))
		assert.Equal(t, "rdma", ep.Transport())
	}
}
