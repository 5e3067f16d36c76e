// Package uct defines what a transport is: something that moves messages
// between two workers, reliably and in order, and says what that costs.
//
// A [Transport] opens an [Interface], which has an address. An [Endpoint] joins
// two interfaces and carries active messages both ways: a [Header] of four
// words, a [MessageID], and a payload. Tags, queues, flow control and the choice
// of a transport belong to package ucp, one layer up.
//
// # One driver
//
// An interface and its endpoints are not safe for concurrent use, and none of
// their methods blocks. Whoever drives them runs this loop:
//
//	for !finished {
//		if iface.Progress() == 0 && iface.Arm() {
//			bell.Sleep()
//		}
//	}
//
// Callbacks run inside [Interface.Progress] and nowhere else. They may send,
// connect and close endpoints, but not call Progress or close the interface.
//
// # Other abilities
//
// An interface shows what more it can do by its type. A [Pairer] connects endpoint
// to endpoint, a [Sharer] has memory that peers can map, and the device of a
// [Registrar] reads and writes a peer's memory. An endpoint that is a [Monitor] tells
// when its peer is silent, and one that is a [Packer] takes a payload that is not contiguous.
// An [Opener] may connect at once.
//
// A [Manager] stands apart: it introduces a client to a server by IP address and
// port, so that they can swap their interfaces' addresses.
//
// # Writing a transport
//
// A transport is one package that passes ucttest.Run. Package self is the shortest
// one, and package all lists those of this module.
package uct
