package pmi

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

// A launcher is as strict as Slurm, which reads 1024 bytes once, and as terse as Hydra.
type launcher struct {
	bytes.Buffer
	t        *testing.T
	values   map[string]string
	maxValue int
}

func (l *launcher) Close() error { return nil }

func (l *launcher) Write(request []byte) (int, error) {
	require.Regexp(l.t, `^cmd=[^\n]*\n$`, string(request))
	require.Less(l.t, len(request), 1024)
	reply := ""
	switch words := strings.Fields(string(request)); words[0] {
	case "cmd=init":
		reply = "cmd=response_to_init pmi_version=1 pmi_subversion=2 rc=0"
	case "cmd=get_my_kvsname":
		reply = "cmd=my_kvsname kvsname=" + strings.Repeat("k", 256)
	case "cmd=get_maxes":
		reply = fmt.Sprint("cmd=maxes kvsname_max=257 keylen_max=64 vallen_max=", l.maxValue)
	case "cmd=put":
		require.Less(l.t, len(strings.TrimPrefix(words[3], "value=")), l.maxValue)
		l.values[words[1]+words[2]], reply = words[3], "cmd=put_result rc=0"
	case "cmd=barrier_in":
		reply = "cmd=barrier_out tag=0"
	case "cmd=get":
		reply = "cmd=get_result rc=1 msg=not_found"
		if value, ok := l.values[words[1]+words[2]]; ok {
			reply = "cmd=get_result " + value + " rc=0"
		}
	case "cmd=finalize":
		reply = "cmd=finalize_ack"
	}
	l.WriteString(reply + "\n")
	return len(request), nil
}

func TestValueOfAnyLengthAndBytesComesBack(t *testing.T) {
	for _, maxValue := range []int{64, 1024} {
		putAndGet(t, maxValue)
	}
}

func putAndGet(t *testing.T, maxValue int) {
	// The wrapper hides the buffer's WriteString.
	c := NewClient(struct{ io.ReadWriteCloser }{&launcher{t: t, values: map[string]string{}, maxValue: maxValue}})
	require.NoError(t, c.Init())
	for _, length := range []int{1, 480, 481, 5000} {
		value := bytes.Repeat([]byte("a =\n\xff"), length)[:length]
		require.NoError(t, c.Put("key", value))
		require.NoError(t, c.Barrier())
		got, err := c.Get("key")
		require.NoError(t, err)
		assert.Equal(t, value, got)
	}
	_, err := c.Get("absent")
	require.ErrorContains(t, err, "not_found")
	assert.NoError(t, c.Finalize())
}

type canned struct{ io.Reader }

func (canned) Write(p []byte) (int, error) { return len(p), nil }
func (canned) Close() error                { return nil }

func FuzzOnlyTheRightReplyIsASuccess(f *testing.F) {
	f.Add("cmd=get_result rc=0 value=YQ+\ncmd=get_result value=\n")
	f.Add("")
	f.Fuzz(func(t *testing.T, replies string) {
		if _, err := NewClient(canned{strings.NewReader(replies)}).Get("key"); err == nil {
			assert.Contains(t, replies, "cmd=get_result")
		}
	})
}
