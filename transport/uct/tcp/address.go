package tcp

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
)

// An address says where an interface listens. Integers are little-endian.
//
//	| version 1 | host 24 | token 8 | place ... |
//	place: | length of IP 1 | IP 4 or 16 | port 2 |
type address struct {
	host   host.ID
	token  uint64           // names a PairedEndpoint; 0 for the interface
	places []netip.AddrPort // 1 to maxPlaces, best first
}

const (
	addressVersion = 1
	placesAt       = 1 + host.Size + 8
	maxPlaces      = 10 // so an address has at most 223 bytes
)

var errAddress = errors.New("the address is malformed, or from another release")

func (a address) encode() []byte {
	b := binary.LittleEndian.AppendUint64(a.host.Append([]byte{addressVersion}), a.token)
	for _, place := range a.places {
		ip := place.Addr().AsSlice()
		b = append(append(b, byte(len(ip))), ip...)
		b = binary.LittleEndian.AppendUint16(b, place.Port())
	}
	return b
}

func decodeAddress(b []byte) (address, error) {
	if len(b) <= placesAt || b[0] != addressVersion {
		return address{}, errAddress
	}
	a := address{host: host.Decode([host.Size]byte(b[1:])), token: binary.LittleEndian.Uint64(b[1+host.Size:])}
	for b = b[placesAt:]; len(b) > 0; {
		portAt := 1 + int(b[0])
		if len(b) < portAt+2 || len(a.places) == maxPlaces {
			return address{}, errAddress
		}
		ip, ok := netip.AddrFromSlice(b[1:portAt])
		if !ok {
			return address{}, errAddress
		}
		a.places = append(a.places, netip.AddrPortFrom(ip, binary.LittleEndian.Uint16(b[portAt:])))
		b = b[portAt+2:]
	}
	return a, nil
}
