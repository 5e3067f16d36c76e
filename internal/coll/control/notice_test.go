package control

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzNoticeSurvivesARoundTrip(f *testing.F) {
	f.Add(Notice{Context: 9, Cause: 2, Rank: 3, Detail: "rank 3 has died", From: 7}.encode())
	f.Add(Notice{Context: 9}.encode()[1:])
	f.Fuzz(func(t *testing.T, b []byte) {
		if n, ok := decodeNotice(b); ok {
			require.Equal(t, b, n.encode())
		}
	})
}
