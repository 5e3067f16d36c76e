//go:build !portable

package ud

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

type message struct {
	frame
	payload []byte
}

// A recorder keeps what it receives. It trusts no size.
type recorder struct {
	uct.Endpoint
	connected bool
	failure   error
	messages  []message
	partial   message
	room      [5000]byte
	after     func()
}

func (r *recorder) Connected()       { r.connected = true }
func (r *recorder) Failed(err error) { r.failure = err }

func (r *recorder) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	if r.after != nil {
		r.after()
	}
	r.messages = append(r.messages, message{frame{id, len(payload), h}, append([]byte{}, payload...)})
}

func (r *recorder) Announce(id uct.MessageID, h uct.Header, size int) {
	r.partial = message{frame: frame{id, size, h}}
}

func (r *recorder) Buffer(offset int) []byte {
	r.partial.payload = append(r.partial.payload, r.room[:offset-len(r.partial.payload)]...)
	return r.room[:]
}

func (r *recorder) Complete() {
	r.Buffer(r.partial.size)
	r.messages = append(r.messages, r.partial)
}

func FuzzParserIgnoresHowTheStreamIsCut(f *testing.F) {
	var stream []byte
	for _, size := range []int{0, 1, 100, maxCopy + 1, 0, 1<<56 - 1} {
		var encoded [frameSize]byte
		frame{7, size, uct.Header{A: 1, B: 2, C: 3, D: 4}}.encode(&encoded)
		stream = slices.Concat(stream, encoded[:], slices.Repeat([]byte{byte(size)}, min(size, 10_000)))
	}
	for _, cut := range []uint16{0, 38, 39, 40, 1421} {
		f.Add(stream, cut)
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint16) {
		var want []message
		for b := stream; len(b) >= frameSize; {
			next := decodeFrame((*[frameSize]byte)(b))
			if b = b[frameSize:]; next.size > len(b) {
				break
			}
			want, b = append(want, message{next, b[:next.size]}), b[next.size:]
		}
		var p parser
		var got recorder
		for b := range slices.Chunk(stream, 1+int(cut)) {
			for more := true; more; {
				b, more = p.step(b, &got)
			}
		}
		require.Equal(t, want, got.messages)
	})
}
