// Package link gives a transport over stream sockets one authenticated
// connection for each [uct.Peer].
//
// Goroutines accept, dial and shake hands, so a connection needs no Progress on
// the far side. They queue their results and ring the bell, and the driver takes
// the results in [Connector.Progress].
//
//	dialer (dial.go)                  acceptor (answer.go)
//	   ◄── greeting: who I am, a nonce ───
//	   ─── request: who I am, a nonce, proof of the key ──►
//	   ◄── reply: proof of the key ───────    withheld until the tie-break allows it
//	   ◄── Config.Upgrade, or Config.Secure ──►
//	   ─── confirmation, then data ──►
//
// Until its request checks out, a connection is unauthenticated. Such connections are few
// and short-lived, and a real peer that is evicted with them dials again. Nothing else
// times out here, because a peer that is stopped in a debugger is alive.
//
// Two sides that set [Config.Resumes] have a session (session.go). When its connection breaks, both dial again
// (resume.go). The handshake is the same, but its request names the session and the connection that broke.
package link
