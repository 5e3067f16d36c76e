package placement

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cores"
)

func byRankfile(text string) string {
	f, err := parseRankfile("f", []byte(text))
	if err != nil {
		return err.Error()
	}
	return describe(Request{Policy: Policy{unit: cores.Core}, Rankfile: f, Programs: []Program{{}}, MaxRanks: 100})
}

func TestRankfileReadsHoweverItIsTypedOrSaved(t *testing.T) {
	const plain = "rank 0=a slot=0-1\nrank 1=b slot=1:0,2\n"
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+plain)))
	require.NoError(t, err)
	for _, text := range []string{
		plain, string(wide), "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, " ", "\u00a0"),
		"# two ranks\n\nrank 1=b slot=1:0,2 # the second\nrank 0=a slot=0,1",
		"  RANK\t0 = a  Slots = 0, 1\nRank 01=me@b slot=S1:C0; S1:C2\n",
		"rank 0=a slot=0:0,0:1\nrank 1=b slot=4,6\n",
	} {
		assert.Equal(t, "a:0-1,8-9 b:4,6,12,14", byRankfile(text), "%q", text)
	}
	assert.Equal(t, "a:0-15 a a:0,4,8,12", byRankfile("rank 0=a slot=*\nrank 1=a\nrank 2=a slot=0-1:0"))
}

func TestBadRankfileNamesTheFileAndTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                   "f: it names no rank",
		"a slots=2":                   "f:1: want a line such as",
		"rank 0=a\n\nrank 0=b":        "f:3: rank 0 is on line 1 too",
		"rank 1=a":                    "f: rank 0 has no line",
		"rank -1=a":                   `f:1: "-1" is not a rank`,
		"rank 0=-oProxyCommand":       "cannot start with a dash",
		"rank 0= slot=1":              "f:1: want a line such as",
		"rank 0=a slot=":              "f:1: want a line such as",
		"rank 0=a slot=1 2":           `"1 2" is not a number`,
		"rank 0=a slot=3-1":           `"3-1" is not a number`,
		"rank 0=a slot=0:0:1":         `"0:1" is not a number`,
		"rank 0=a slot=0 rank 1=a":    "f:1: slot=",
		"rank 0=+nx":                  "not a relative host",
		"rank 0=a slot=8":             "f:1: a has no core 8: the last that the job may use is 7",
		"rank 0=a\nrank 1=a slot=1:4": "f:2: a has, in that socket, no core 4",
	} {
		assert.Contains(t, byRankfile(text), want, "%q", text)
	}
}

func FuzzRankfileGivesSafeHostsAndRealProcessors(f *testing.F) {
	f.Add("rank 0=me@a slot=0-1:*;2\r\nrank 1=+n0 slot=S0:C1 # c")
	f.Add("rank 0=small")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseRankfile("f", []byte(text))
		if err != nil {
			return
		}
		l, _, err := Request{Policy: Policy{unit: cores.Core}, Rankfile: file, Programs: []Program{{}}, MaxRanks: 100}.Place(cluster)
		if err != nil {
			return
		}
		require.Len(t, l.HostOf, len(file.lines))
		for rank, host := range l.HostOf {
			require.NoError(t, l.Hosts[host].Check())
			require.Equal(t, file.lines[rank].slots == "", len(l.Bindings[rank]) == 0)
		}
	})
}
