// Package inet decides, for the transports over IP, where to listen, which
// addresses to publish, and which of a peer's to try.
//
//	network, err := inet.Survey(config)
//	sockets, site, err := inet.Listen(network, open) // publish site.Append(nil)
//	routes, err := network.Routes(peerSite)          // best first
//
// Addresses come from the interfaces, never from a host's name, which may resolve
// to anything. No rule can tell which of them work: a transport tries the routes,
// and has the far side prove who it is.
package inet
