//go:build !linux || portable

package arena

func discardPages(memory []byte) { clear(memory) }

func populate([]byte) {}
