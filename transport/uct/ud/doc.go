// Package ud is the transport whose descriptors do not grow with its peers: all of
// a worker's endpoints share one UDP socket. It needs Linux.
//
// Each endpoint is a stream of framed messages. Package internal/reliable cuts it
// into datagrams that fit the path, and sees that they arrive in order. Package
// internal/handshake connects endpoints. Both are state machines with no I/O. This
// package joins them to the socket, the clock and the bell.
//
// The protocol runs in [uct.Interface.Progress], not in the kernel. A message is
// therefore flushed only once the peer's driver has acknowledged it.
//
// # Dead peers
//
// An endpoint fails as soon as its peer closes, or the peer's host answers a datagram
// with "port unreachable". It probes an idle peer twice a second, and gives up after
// 30 seconds of silence. With [uct.Config.Patient] it does neither.
//
// A stopped peer is silent too. So an owner may set [uct.Config.PeerTimeout], and watch each
// endpoint as a [uct.Monitor]. The endpoint then gives nobody up, and asks a silent peer's host
// for a sign of life, by an empty datagram to the neighbouring port, and TCP connections to that and the same one.
//
// # Security
//
// Both sides prove the key when they connect. Every later datagram carries a 64-bit
// token, derived from the key for that connection alone, or is dropped. That keeps
// out other jobs, old datagrams, and anyone who cannot see the traffic. Tokens and
// payloads travel in the clear, so whoever can see it can also read, alter or end
// a connection. An interface does not open if encryption is demanded.
package ud

// Transport reaches other workers over UDP.
type Transport struct{}

// Name returns "ud".
func (Transport) Name() string { return "ud" }
