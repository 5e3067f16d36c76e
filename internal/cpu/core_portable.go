//go:build !linux || !amd64 || portable

package cpu

// Core returns the number of the core that the caller was on a moment ago.
func Core() int { return UnknownCore }
