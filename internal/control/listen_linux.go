//go:build !portable

package control

import (
	"crypto/rand"
	"net"
)

// listenLocally uses an abstract socket, which needs neither a port nor a file.
func listenLocally() (net.Listener, error) {
	return net.Listen("unix", "@gorun-control-"+rand.Text())
}
