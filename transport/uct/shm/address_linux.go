//go:build !portable

package shm

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
)

// An address says where an interface listens. Integers are little-endian.
//
//	| version 1 | host 24 | name 8 |
type address struct {
	host host.ID
	name uint64 // names the abstract sockets; random, but for the index
}

const (
	addressVersion = 3
	addressSize    = 1 + host.Size + 8
)

// nameAt puts a worker's index in its host's segment into its name. A peer
// that finds the whole name at that index in its own segment shares it.
func nameAt(name uint64, index int) uint64 { return name&^(maxWorkers-1) | uint64(index) }

func (a address) index() int { return int(a.name % maxWorkers) }

func (a address) socket() string { return fmt.Sprintf("@gorun-%016x", a.name) }

func (a address) encode() []byte {
	return binary.LittleEndian.AppendUint64(a.host.Append([]byte{addressVersion}), a.name)
}

func decodeAddress(b []byte) (address, error) {
	if len(b) != addressSize || b[0] != addressVersion {
		return address{}, errors.New("the address is malformed, or from another release")
	}
	return address{host.Decode([host.Size]byte(b[1:])), binary.LittleEndian.Uint64(b[1+host.Size:])}, nil
}
