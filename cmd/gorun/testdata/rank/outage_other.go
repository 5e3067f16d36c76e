//go:build !linux

package main

import "time"

// dropIncoming needs the socket filters of Linux.
func dropIncoming(time.Duration) {}
