package link

import (
	"crypto/sha256"
	"encoding/binary"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// A session is the series of connections that one endpoint has, each in the place of one that broke.
// Connector.mu guards it.
//
// An acceptor offers one by a token in its reply, and the dialer takes it by the same token in its
// confirmation. A side that knows nothing of sessions leaves the token 0.
type session struct {
	// tieBreak chooses among the dials that resume it. The Peer's own stays linked all the while.
	tieBreak
	ticket ticket // of the latest connection
	fd     int    // of that connection, or -1 once it is given up
	// begun is false at an acceptor that has not had the confirmation. The dialer may have sent it, and data too.
	begun bool
	token uint64 // of the request that began it
}

// A ticket names a session and one of its connections. It travels as a frame's token.
type ticket struct{ session, connection uint32 }

func ticketOf(token uint64) ticket { return ticket{uint32(token >> 32), uint32(token)} }

func (t ticket) token() uint64 { return uint64(t.session)<<32 | uint64(t.connection) }

// newTicket names the connection that a request came on.
func newTicket(request frame) ticket {
	t := ticketOf(binary.LittleEndian.Uint64(request.nonce[:]))
	if t.session |= 1; request.step == stepRequestResume {
		t.session = ticketOf(request.token).session
	}
	return t
}

// newSession makes one whose first connection is not chosen yet.
func (s *peerState) newSession(t ticket, token uint64) *session {
	return &session{tieBreak: tieBreak{lower: s.lower}, ticket: t, fd: -1, token: token}
}

// choose records the session's next connection.
func (s *session) choose(t ticket, fd int) {
	s.ticket, s.fd, s.begun, s.linked = t, fd, true, true
}

// release gives the connection up, so that its socket may be closed.
func (s *session) release() { s.linked, s.fd = false, -1 }

// interrupt ends a connection that the peer has given up, which this side may not have noticed. Its
// endpoint reads it to the end, and suspends the link. A later connection has another ticket, and stays.
func (s *session) interrupt(t ticket) {
	if s.fd >= 0 && s.ticket == t {
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR)
	}
}

// path is a digest of a connection's two ends as this side sees them, or zero unless [Config.Drains].
// A proxy or a translation of addresses makes the two sides' digests differ.
func (c *Connector[T]) path(conn Conn, dialed bool) (digest keyproof.Nonce) {
	if !c.config.Drains {
		return digest
	}
	dialer, acceptor := endOf(conn.RemoteAddr()), endOf(conn.LocalAddr())
	if dialed {
		dialer, acceptor = acceptor, dialer
	}
	sum := sha256.Sum256([]byte(dialer + " " + acceptor))
	return keyproof.Nonce(sum[:])
}

func endOf(address net.Addr) string {
	end, _ := netip.ParseAddrPort(address.String())
	return netip.AddrPortFrom(end.Addr().Unmap().WithZone(""), end.Port()).String()
}

// isDirect compares the paths in a reply and in its confirmation.
func isDirect(reply, confirmation frame) bool {
	return reply.nonce != keyproof.Nonce{} && reply.nonce == confirmation.nonce
}
