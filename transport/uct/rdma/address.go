//go:build rdma && linux

package rdma

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A site is where an interface is, and is its address. Numbers are little-endian.
//
//	| Ethernet? 1 | global? 1 | LID 2 | GID 16 |
type site struct {
	ethernet bool
	global   bool // it is reached only with a routing header
	lid      uint16
	gid      [16]byte
}

const siteSize = 20

func (s site) encode() []byte {
	return append(binary.LittleEndian.AppendUint16([]byte{flag(s.ethernet), flag(s.global)}, s.lid), s.gid[:]...)
}

func decodeSite(b []byte) (site, error) {
	if len(b) != siteSize || b[0]|b[1] > 1 {
		return site{}, fmt.Errorf("rdma: these %d bytes are not an interface's address", len(b))
	}
	return site{b[0] == 1, b[1] == 1, binary.LittleEndian.Uint16(b[2:]), [16]byte(b[4:])}, nil
}

func (s site) ip() netip.Addr { return netip.AddrFrom16(s.gid).Unmap() }

// A network is a kind of fabric. Only sites of one kind reach each other. Lower is preferred.
type network uint8

const (
	infiniBand network = iota
	overIPv4
	overIPv6
	overLinkLocal
)

func (n network) String() string {
	return [...]string{"InfiniBand", "RoCE v2 on IPv4", "RoCE v2 on IPv6", "RoCE v2 on link-local IPv6"}[n]
}

func (s site) network() network {
	switch ip := s.ip(); {
	case !s.ethernet:
		return infiniBand
	case ip.Is4():
		return overIPv4
	case ip.IsLinkLocalUnicast():
		return overLinkLocal
	default:
		return overIPv6
	}
}

// An address is an endpoint's.
//
//	| site 20 | QP number 4 | sequence 4 | MTU 1 | reads 1 | listening? 1 | nonce 16 |
type address struct {
	site
	qpEnd
	mtu   verbs.MTU
	reads uint8
	// listening says that the endpoint has paired already, so that a packet to it is not lost.
	listening bool
	nonce     [16]byte
}

// A qpEnd is a queue pair's number, and that of its first packet. Each has 24 bits.
type qpEnd struct{ number, sequence uint32 }

const addressSize = siteSize + 27

func (a address) encode() []byte {
	le := binary.LittleEndian
	b := le.AppendUint32(le.AppendUint32(a.site.encode(), a.number), a.sequence)
	return append(append(b, byte(a.mtu), a.reads, flag(a.listening)), a.nonce[:]...)
}

func decodeAddress(b []byte) (address, error) {
	if len(b) == addressSize {
		s, err := decodeSite(b[:siteSize])
		le, rest := binary.LittleEndian, b[siteSize:]
		a := address{s, qpEnd{le.Uint32(rest), le.Uint32(rest[4:])}, verbs.MTU(rest[8]), rest[9], rest[10] == 1, [16]byte(rest[11:])}
		if err == nil && a.number|a.sequence < 1<<24 && 1 <= a.mtu && a.mtu <= 5 && rest[10] <= 1 {
			return a, nil
		}
	}
	return address{}, fmt.Errorf("rdma: these %d bytes are not an endpoint's address", len(b))
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
