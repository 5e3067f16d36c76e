//go:build !linux

package handover

import "net"

// sameUser trusts nobody: Slurm's nodes run Linux.
func sameUser(*net.UnixConn) bool { return false }
