//go:build !linux

package spin

// Without cgo, only Linux tells the states of threads.

func threads() []string { return nil }

func stillAwake([]string) []string { return nil }
