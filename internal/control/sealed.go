package control

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

// KeepAlive finds a host that has vanished, in about 15 seconds. The kernel
// answers for a rank that is merely stopped.
var KeepAlive = net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5}

// ListenSealed is like [Listen], for ranks that come over a network with [DialSealed].
func ListenSealed(socket net.Listener, key []byte) *Listener {
	return &Listener{socket: socket, key: key, sealed: true}
}

// DialSealed makes one try to open an encrypted stream to a TCP address. Only
// connecting has a time limit, since the listener may be a rank in a debugger.
func DialSealed(ctx context.Context, address string, limit time.Duration, key []byte, rank int) (*Conn, error) {
	dialer := net.Dialer{Timeout: limit, KeepAliveConfig: KeepAlive}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	var stream io.ReadWriteCloser
	if err = greet(socket, key, hello{version: version, rank: uint32(rank)}); err == nil {
		stream, err = seal(socket, key, fromRank, fromAgent)
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return NewConn(stream), nil
}

// A sealed stream follows the hellos. Each side sends 16 random bytes, from
// which come keys for this stream alone, and then numbered records:
//
//	0        2
//	┌────────┬──────────────────┐
//	│ length │ AES-GCM of data… │
//	└────────┴──────────────────┘
type sealed struct {
	io.ReadWriteCloser
	in, out direction
	unread  []byte
}

const maxRecord = 16 << 10

type direction struct {
	cipher.AEAD
	records uint64
}

func (d *direction) nextNonce() []byte {
	d.records++
	return binary.LittleEndian.AppendUint64(make([]byte, 4, 12), d.records)
}

func seal(socket io.ReadWriteCloser, key []byte, me, other role) (io.ReadWriteCloser, error) {
	var mine, theirs [16]byte
	rand.Read(mine[:])
	if _, err := socket.Write(mine[:]); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(socket, theirs[:]); err != nil {
		return nil, err
	}
	return &sealed{ReadWriteCloser: socket, out: newDirection(key, me, mine, theirs), in: newDirection(key, other, theirs, mine)}, nil
}

func newDirection(key []byte, sender role, from, to [16]byte) direction {
	mac := hmac.New(sha256.New, key)
	mac.Write(slices.Concat([]byte("sealed "+sender), from[:], to[:]))
	block, _ := aes.NewCipher(mac.Sum(nil)) // 32 bytes are a valid key
	gcm, _ := cipher.NewGCM(block)
	return direction{AEAD: gcm}
}

func (s *sealed) Write(p []byte) (int, error) {
	var records []byte
	for data := range slices.Chunk(p, maxRecord) {
		records = binary.LittleEndian.AppendUint16(records, uint16(len(data)+s.out.Overhead()))
		records = s.out.Seal(records, s.out.nextNonce(), data, nil)
	}
	if _, err := s.ReadWriteCloser.Write(records); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *sealed) Read(p []byte) (n int, err error) {
	if len(s.unread) == 0 {
		var length [2]byte
		if _, err := io.ReadFull(s.ReadWriteCloser, length[:]); err != nil {
			return 0, err
		}
		record := make([]byte, binary.LittleEndian.Uint16(length[:]))
		if _, err := io.ReadFull(s.ReadWriteCloser, record); err != nil {
			return 0, err
		}
		if s.unread, err = s.in.Open(record[:0], s.in.nextNonce(), record, nil); err != nil {
			return 0, errors.New("the stream was altered on its way")
		}
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
