//go:build !linux || portable

package bootstrap

import "os"

// NewHostMemory returns nil, since this build has no shared memory.
func NewHostMemory(int) *os.File { return nil }
