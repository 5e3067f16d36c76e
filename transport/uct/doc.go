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
// # Writing a transport
//
// A transport is one package that passes ucttest.Run, and one line in package
// all.
package uct
