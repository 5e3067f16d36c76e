//go:build !linux || portable

package control

import "net"

// listenLocally uses loopback, because a Unix socket would leave a file.
func listenLocally() (net.Listener, error) { return net.Listen("tcp4", "127.0.0.1:0") }
