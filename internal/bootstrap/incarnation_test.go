package bootstrap

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzControlNamesItsIncarnation(f *testing.F) {
	f.Add("@gorun", uint16(0), uint16(0))
	f.Add("127.0.0.1:9", uint16(MaxSize-1), uint16(65535))
	f.Add("#x", uint16(1), uint16(1))
	f.Fuzz(func(t *testing.T, address string, rank, incarnation uint16) {
		gotAddress, number := splitControl(Incarnation(incarnation).Control(address), int(rank%MaxSize))
		gotRank, gotIncarnation := Caller(number)
		require.Equal(t, int(rank%MaxSize), gotRank)
		if !strings.Contains(address, "#") {
			require.Equal(t, address, gotAddress)
			require.Equal(t, Incarnation(incarnation), gotIncarnation)
		}
	})
}
