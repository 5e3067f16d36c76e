package tcp

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
)

// An address says where an interface listens. The token is little-endian.
//
//	| version 1 | encrypts 1 | token 8 | site ... |
type address struct {
	encrypts bool
	token    uint64 // names a PairedEndpoint; 0 for the interface
	site     inet.Site
}

const (
	addressVersion = 1
	siteAt         = 10
)

func (a address) encode() []byte {
	b := []byte{addressVersion, 0}
	if a.encrypts {
		b[1] = 1
	}
	return a.site.Append(binary.LittleEndian.AppendUint64(b, a.token))
}

func decodeAddress(b []byte) (address, error) {
	if len(b) < siteAt || b[0] != addressVersion || b[1] > 1 {
		return address{}, inet.ErrAddress
	}
	site, err := inet.DecodeSite(b[siteAt:])
	return address{encrypts: b[1] == 1, token: binary.LittleEndian.Uint64(b[2:]), site: site}, err
}
