package tcp

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
)

// A TLS record is | type 1 | version 2 | length 2, big-endian | body |, by RFC 8446, section 5.
const (
	recordHeaderSize = 5
	maxPlaintext     = 16 << 10
	maxRecord        = recordHeaderSize + maxPlaintext + 256
)

// batchSize is how much of a payload is encrypted for one system call.
const batchSize = 4 * maxPlaintext

var (
	errLongRecord = errors.New("the peer sent something that is not a TLS record")
	// errNoRecord is Temporary, so a tls.Conn survives it.
	errNoRecord = os.ErrDeadlineExceeded
)

func recordSize(header []byte) (int, error) {
	size := recordHeaderSize + int(binary.BigEndian.Uint16(header[3:]))
	if size > maxRecord {
		return 0, errLongRecord
	}
	return size, nil
}

var sealedPool = sync.Pool{New: func() any {
	sealed := make([]byte, 0, batchSize+maxRecord)
	return &sealed
}}

// A pipe is what a tls.Conn takes for its socket. It gives one record at a time, so
// that TLS never reads ahead. During the handshake it blocks on Conn. After that
// it only moves memory: its writes never refuse, and its reads never wait.
type pipe struct {
	net.Conn         // nil after the handshake
	record   []byte  // what is left to read
	sealed   *[]byte // what was written; from sealedPool, or nil
}

func (p *pipe) Read(b []byte) (int, error) {
	if len(p.record) == 0 {
		if p.Conn == nil {
			return 0, errNoRecord
		}
		if err := p.awaitRecord(); err != nil {
			return 0, err
		}
	}
	n := copy(b, p.record)
	p.record = p.record[n:]
	return n, nil
}

func (p *pipe) awaitRecord() error {
	var header [recordHeaderSize]byte
	if _, err := io.ReadFull(p.Conn, header[:]); err != nil {
		return err
	}
	size, err := recordSize(header[:])
	if err != nil {
		return err
	}
	p.record = make([]byte, size)
	_, err = io.ReadFull(p.Conn, p.record[copy(p.record, header[:]):])
	return err
}

func (p *pipe) Write(b []byte) (int, error) {
	if p.Conn != nil {
		return p.Conn.Write(b)
	}
	if p.sealed == nil {
		p.sealed = sealedPool.Get().(*[]byte)
	}
	*p.sealed = append(*p.sealed, b...)
	return len(b), nil
}

func (p *pipe) release() {
	if p.sealed != nil {
		*p.sealed = (*p.sealed)[:0]
		sealedPool.Put(p.sealed)
		p.sealed = nil
	}
}
