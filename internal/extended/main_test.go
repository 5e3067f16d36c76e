package extended

import (
	"flag"
	"testing"
)

// TestMain seeds the properties. Flags on the command line still win.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
	m.Run()
}
