package cpu

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

type rest []byte

func (r *rest) Pack(dst []byte) int {
	n := copy(dst, *r)
	*r = (*r)[n:]
	return n
}

func TestAPackerTakesExactlyWhatFitsByEveryMethod(t *testing.T) {
	src, dst, scratch := make([]byte, 8000), make([]byte, 4096), make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(src)
	var packer AdaptivePacker
	for i := range 2 * roundCopies {
		n, source := 1+i%3000, rest(src[i:])
		clear(dst)
		packer.Pack(dst[:n], &source, scratch)
		require.True(t, bytes.Equal(src[i:][:n], dst[:n]) && dst[n] == 0 && len(source) == len(src)-i-n, "call %d", i)
	}
}
