package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzSubsetNoticeEncodesAsItWasDecoded(f *testing.F) {
	f.Add((&subsetNotice{subsetHeader{subsetID{worldContext, 7, 1}, 3, RankFailed}, "why"}).encode())
	f.Add([]byte{1})
	f.Fuzz(func(t *testing.T, b []byte) {
		if n, ok := decodeSubsetNotice(b); ok {
			assert.Equal(t, b, n.encode())
		}
	})
}
