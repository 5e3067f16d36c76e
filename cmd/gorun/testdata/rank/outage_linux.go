package main

import (
	"syscall"
	"time"
)

// dropIncoming has this process's sockets lose every packet for a while. It needs no root.
// Listeners are left alone, since a lost SYN is sent again only after a second.
func dropIncoming(length time.Duration) {
	eachInUse := func(do func(fd int)) {
		for _, kind := range []int{syscall.SOCK_STREAM, syscall.SOCK_DGRAM} {
			eachSocket(kind, func(fd int, connected bool) bool {
				if connected || kind == syscall.SOCK_DGRAM {
					do(fd)
				}
				return true
			})
		}
	}
	eachInUse(func(fd int) {
		if err := syscall.AttachLsf(fd, []syscall.SockFilter{{Code: syscall.BPF_RET | syscall.BPF_K, K: 0}}); err != nil {
			panic(err)
		}
	})
	time.AfterFunc(length, func() { eachInUse(func(fd int) { syscall.DetachLsf(fd) }) })
}
