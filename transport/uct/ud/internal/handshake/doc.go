// Package handshake sets up the connections of one interface. It does no I/O and
// reads no clock: datagrams and the time go in, and outcomes come out.
//
// Each side names a connection by an id that it never uses again. A side is
// connected once an endpoint of the peer has echoed that id under the key, which
// no old or repeated datagram can do.
//
//	A                         B
//	request(a)     ──────►
//	               ◄──────    challenge(b, echo a)   B keeps b, and nothing else
//	request(a, echo b) ──►                           B accepts
//	               ◄──────    done(b, echo a)
//
// If both connect at once, each answers the other's request with its own, now
// with an echo. So they share one connection, with no tie to break.
//
// Only a side that is connecting sends anything twice: the rest are answers.
package handshake
