//go:build portable || nolinkname

package spin

import "runtime"

// Renew lets other goroutines run. It may wake a thread, on which the caller may then go on.
func Renew() { runtime.Gosched() }
