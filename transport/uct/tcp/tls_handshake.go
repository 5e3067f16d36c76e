package tcp

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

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
