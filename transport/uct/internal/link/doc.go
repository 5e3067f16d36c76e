// Package link gives a transport over stream sockets one authenticated
// connection for each [uct.Peer].
//
// Goroutines accept, dial and shake hands, so a connection needs no Progress on
// the far side. They leave their results in a mailbox and ring the bell; the
// driver empties the mailbox in [Hub.Progress].
//
//	dialer                            acceptor
//	   ◄── greeting: who I am, a nonce ───
//	   ─── request: who I am, a nonce, proof of the key ──►
//	   ◄── verdict: proof of the key ─────    withheld until the claim allows it
//	   ◄── Config.Upgrade, or Config.Secure ──►
//	   ─── confirmation, then data ──►
//
// Until its request checks out, a connection is a stranger. Strangers are few and
// short-lived, and a real peer that is dropped as one dials again. Nothing else
// times out here, because a peer that is stopped in a debugger is alive.
package link
