// Package host tells whether two workers share a kernel and a network namespace,
// and so a loopback device and the abstract Unix sockets.
package host

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"syscall"
)

// An ID says where a worker runs. A field is 0 if it could not be found, as
// happens without /proc. On the wire it is three little-endian words:
//
//	| Boot 8 | Name 8 | Network 8 |
type ID struct {
	Boot    uint64 // digest of the kernel's boot id
	Name    uint64 // digest of the host name
	Network uint64 // inode of the network namespace, the same from every user namespace
}

// Size is the length of an encoded ID.
const Size = 24

// Local returns this process's ID.
var Local = sync.OnceValue(func() ID {
	var id ID
	if boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil && len(boot) > 0 {
		id.Boot = digest(boot)
	}
	if name, err := os.Hostname(); err == nil {
		id.Name = digest([]byte(name))
	}
	var namespace syscall.Stat_t
	if syscall.Stat("/proc/self/ns/net", &namespace) == nil {
		id.Network = namespace.Ino
	}
	return id
})

func digest(text []byte) uint64 {
	sum := sha256.Sum256(text)
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

// Shares says why other is not in the same place, or returns nil if it may be.
// Host names count only in want of boot ids: containers of one host have their own.
func (id ID) Shares(other ID) error {
	bootsKnown := id.Boot != 0 && other.Boot != 0
	switch {
	case differ(id.Boot, other.Boot), !bootsKnown && differ(id.Name, other.Name):
		return errors.New("the peer is on another host")
	case differ(id.Network, other.Network):
		return errors.New("the peer is in another network namespace")
	}
	return nil
}

func differ(a, b uint64) bool { return a != 0 && b != 0 && a != b }

// Append encodes id.
func (id ID) Append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, id.Boot)
	b = binary.LittleEndian.AppendUint64(b, id.Name)
	return binary.LittleEndian.AppendUint64(b, id.Network)
}

// Decode is the reverse of Append.
func Decode(b [Size]byte) ID {
	return ID{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), binary.LittleEndian.Uint64(b[16:])}
}
