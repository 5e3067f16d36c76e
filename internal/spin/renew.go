//go:build !portable && !nolinkname

package spin

import _ "unsafe" // for go:linkname

// Renew lets the goroutines that are queued on this P run. Unlike Gosched it wakes no thread.
func Renew() { goyield() }

// The runtime promises to keep this function, and its signature: see go.dev/issue/67401.
//
//go:linkname goyield runtime.goyield
func goyield()
