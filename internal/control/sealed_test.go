package control

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type tape struct{ bytes.Buffer }

func (*tape) Close() error { return nil }

// looped returns a sealed stream that reads what it has written.
func looped() (*sealed, *tape) {
	wire, way := new(tape), newDirection([]byte("key"), fromRank, [16]byte{1}, [16]byte{2})
	return &sealed{ReadWriteCloser: wire, in: way, out: way}, wire
}

func TestSealedStreamHidesItsTextAndRefusesARepeat(t *testing.T) {
	stream, wire := looped()
	text := bytes.Repeat([]byte("secret"), maxRecord)
	_, err := stream.Write(text)
	require.NoError(t, err)
	assert.NotContains(t, wire.String(), "secret")
	wire.WriteString(wire.String())
	got, err := io.ReadAll(stream)
	require.ErrorContains(t, err, "altered")
	assert.Equal(t, text, got)
}

func FuzzForgedRecordDeliversNothing(f *testing.F) {
	f.Add([]byte{0, 0})
	f.Add(append([]byte{17, 0}, make([]byte, 17)...))
	f.Fuzz(func(t *testing.T, forged []byte) {
		stream, wire := looped()
		wire.Write(forged)
		got, _ := io.ReadAll(stream)
		assert.Empty(t, got)
	})
}
