package tcp

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
)

func FuzzAddress(f *testing.F) {
	site := inet.Site{Port: 1, IPs: []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}}
	f.Add(address{encrypts: true, token: 1, site: site}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if a, err := decodeAddress(b); err == nil {
			require.Equal(t, b, a.encode())
			require.NotEmpty(t, a.site.IPs)
		}
	})
}
