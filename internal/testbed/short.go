package testbed

import "testing"

// SkipIfShort skips a test that starts a Go program. The short tests also run under
// qemu-user, where the kernel cannot start a binary of the emulated architecture.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts a Go program, which cannot be done under qemu-user")
	}
}
