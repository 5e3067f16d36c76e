package inet

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
)

// A Site says where an interface listens. The port is little-endian.
//
//	| host 24 | port 2 | IP ... |
//	IP: | length 1 | 4 or 16 bytes |
type Site struct {
	Host host.ID
	Port uint16
	IPs  []netip.Addr // best first; never empty
}

const (
	// MaxSiteSize holds 17 IPv4 addresses, 5 of IPv6, or a mix. It lets the addresses
	// of all a worker's transports fit the 512 bytes that gossip carries.
	MaxSiteSize    = 116
	siteHeaderSize = host.Size + 2
)

// ErrAddress reports an address that does not decode.
var ErrAddress = errors.New("the address is malformed, or from another release")

func ipSize(ip netip.Addr) int { return 1 + ip.BitLen()/8 }

// Append encodes s.
func (s Site) Append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint16(s.Host.Append(b), s.Port)
	for _, ip := range s.IPs {
		b = append(append(b, byte(ip.BitLen()/8)), ip.AsSlice()...)
	}
	return b
}

// DecodeSite is the reverse of Append. It takes all of b.
func DecodeSite(b []byte) (Site, error) {
	if len(b) <= siteHeaderSize || len(b) > MaxSiteSize {
		return Site{}, ErrAddress
	}
	s := Site{Host: host.Decode([host.Size]byte(b)), Port: binary.LittleEndian.Uint16(b[host.Size:])}
	for b = b[siteHeaderSize:]; len(b) > 0; {
		end := 1 + int(b[0])
		if len(b) < end {
			return Site{}, ErrAddress
		}
		ip, ok := netip.AddrFromSlice(b[1:end])
		if !ok {
			return Site{}, ErrAddress
		}
		s.IPs, b = append(s.IPs, ip), b[end:]
	}
	return s, nil
}
