package tcp

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

// A tlsStream is the byteStream that encrypts. The driver guards it, once the handshake is over.
type tlsStream struct {
	conn *tls.Conn
	pipe pipe
	wire byteStream
	// hasMore hears, after each read, whether the next may give more than the socket knows of.
	hasMore func(bool)

	raw        *[outSize]byte // from outPool, while records wait to be opened
	start, end int            // of those records
	opened     bool           // conn may hold plaintext
	wireEmpty  bool           // the wire had no more, during this read

	written int  // of pipe.sealed
	owes    bool // the last byte that was sealed has not been reported as written
}

// shakeHands is a [link.Config.Secure].
func shakeHands(conn link.Conn, dialed bool, secret [keyproof.Size]byte) (_ *tlsStream, err error) {
	s := &tlsStream{pipe: pipe{Conn: conn}}
	if s.conn, err = keyproof.TLS(&s.pipe, dialed, secret); err != nil {
		return nil, err
	}
	if err := s.conn.Handshake(); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	s.pipe = pipe{}
	return s, nil
}

func (s *tlsStream) read(a, b []byte) (n int, err error) {
	s.wireEmpty = false
	if n, err = s.fill(a); n == len(a) {
		var more int
		more, err = s.fill(b)
		n += more
	}
	if s.raw != nil && s.start == s.end {
		s.releaseRaw()
	}
	s.hasMore(n == len(a)+len(b) || err != nil)
	if n > 0 {
		return n, nil // an error comes again
	}
	return 0, err
}

// fill decrypts into b until it is full, or no whole record is left.
func (s *tlsStream) fill(b []byte) (n int, err error) {
	for n < len(b) {
		if !s.opened {
			if s.pipe.record, err = s.nextRecord(); s.pipe.record == nil {
				return n, err
			}
		}
		got, err := s.conn.Read(b[n:])
		n += got
		if s.opened = true; err != nil && !errors.Is(err, errNoRecord) {
			return n, err
		}
		s.opened = n == len(b)
	}
	return n, nil
}

// nextRecord takes a whole record, or returns nil.
func (s *tlsStream) nextRecord() ([]byte, error) {
	if s.raw == nil {
		s.raw = outPool.Get().(*[outSize]byte)
	}
	for {
		waiting := s.raw[s.start:s.end]
		if len(waiting) >= recordHeaderSize {
			size, err := recordSize(waiting)
			if err != nil {
				return nil, err
			}
			if size <= len(waiting) {
				s.start += size
				return waiting[:size], nil
			}
		}
		if s.wireEmpty {
			return nil, nil
		}
		s.start, s.end = 0, copy(s.raw[:], waiting)
		n, err := s.wire.read(s.raw[s.end:], nil)
		if err != nil {
			return nil, err
		}
		s.end += n
		s.wireEmpty = s.end < outSize
	}
}

func (s *tlsStream) releaseRaw() {
	outPool.Put(s.raw)
	s.raw, s.start, s.end = nil, 0, 0
}

// write cannot take back what it has encrypted, yet the socket may refuse part of it.
// It then reports one byte less than it took. The caller thus sees a socket that is
// full, waits for room, and offers that byte again, which write counts and skips.
func (s *tlsStream) write(a, b, c []byte) (int, error) {
	total := 0
	for {
		if done, err := s.drain(); !done {
			return total, err
		}
		if s.owes {
			s.owes = false
			total++
			a, b, c = skip(1, a, b, c)
		}
		if len(a)+len(b)+len(c) == 0 {
			return total, nil
		}
		// A batch never ends within a frame, so the byte that is owed belongs to a message that has begun.
		batch := c[:min(len(c), batchSize-len(b))]
		if err := s.seal(a, b, batch); err != nil {
			return total, err
		}
		taken := len(a) + len(b) + len(batch) - 1
		a, b, c = skip(taken, a, b, c)
		total, s.owes = total+taken, true
	}
}

// skip drops the first n bytes of a, b and c together.
func skip(n int, a, b, c []byte) (_, _, _ []byte) {
	inA := min(n, len(a))
	inB := min(n-inA, len(b))
	return a[inA:], b[inB:], c[n-inA-inB:]
}

// seal encrypts into the pipe. A frame shares its record with the start of its payload.
func (s *tlsStream) seal(held, frame, payload []byte) error {
	var first []byte
	if len(frame) > 0 {
		scratch := outPool.Get().(*[outSize]byte)
		defer outPool.Put(scratch)
		n := min(len(payload), maxPlaintext-len(frame))
		first, payload = append(append(scratch[:0], frame...), payload[:n]...), payload[n:]
	}
	for _, part := range [...][]byte{held, first, payload} {
		if len(part) > 0 {
			if _, err := s.conn.Write(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// drain writes what is sealed, and says whether all of it has gone.
func (s *tlsStream) drain() (bool, error) {
	if s.pipe.sealed == nil {
		return true, nil
	}
	n, err := s.wire.write((*s.pipe.sealed)[s.written:], nil, nil)
	if s.written += n; s.written < len(*s.pipe.sealed) {
		return false, err
	}
	s.pipe.release()
	s.written = 0
	return true, nil
}

func (s *tlsStream) abort() { s.wire.abort() }

// close sends no close_notify: an end is a failure to the receiver anyway, however it comes.
func (s *tlsStream) close() {
	if s.raw != nil {
		s.releaseRaw()
	}
	s.pipe.release()
	s.wire.close()
}
