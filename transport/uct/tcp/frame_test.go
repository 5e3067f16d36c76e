package tcp

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A wire is a byteStream in memory, which moves as many bytes as limit says.
type wire struct {
	bytes.Buffer
	limit         func() int
	ended         bool
	reads, writes int
}

func (w *wire) read(a, b []byte) (int, error) {
	w.reads++
	if w.ended && w.Len() == 0 {
		return 0, io.EOF
	}
	data := w.Next(min(w.limit(), len(a)+len(b)))
	copy(b, data[copy(a, data):])
	return len(data), nil
}

func (w *wire) write(a, b, c []byte) (int, error) {
	w.writes++
	data := slices.Concat(a, b, c)
	return w.Write(data[:min(w.limit(), len(data))])
}

func (*wire) abort() {}
func (*wire) close() {}

func unlimited() int { return 1 << 30 }

// A side is an endpoint on a wire, and a receiver that keeps the payloads.
type side struct {
	*endpoint
	payloads [][]byte
	partial  []byte
	err      error
}

func (s *side) Connected() {}
func (s *side) Deliver(_ uct.MessageID, _ uct.Header, payload []byte) {
	s.payloads = append(s.payloads, append([]byte{}, payload...))
}
func (s *side) Announce(_ uct.MessageID, _ uct.Header, size int) {
	s.partial = make([]byte, min(size, 1<<20))
}
func (s *side) Buffer(offset int) []byte { return s.partial[min(offset, len(s.partial)):] }
func (s *side) Complete()                { s.payloads = append(s.payloads, s.partial) }
func (s *side) Failed(err error)         { s.err = err }

// loop returns an endpoint that reads from w what it writes to it.
func loop(t *testing.T, w *wire) *side {
	f := openWorker(t, uct.Config{LoopbackOnly: true})
	l, err := f.connector.NewLink(uct.Peer{Worker: 2})
	require.NoError(t, err)
	s := new(side)
	s.endpoint = f.newEndpoint(l, s)
	s.state, s.fd, s.stream, f.staging = open, -1, w, make([]byte, stagingSize)
	return s
}

func TestMessagesSurviveEveryWayToCutTheStream(t *testing.T) { checkEveryCut(t, loop) }

func checkEveryCut(t *testing.T, loop func(*testing.T, *wire) *side) {
	random := rand.New(rand.NewPCG(1, 2))
	s := loop(t, &wire{limit: func() int { return random.IntN(1 << random.IntN(16)) }})
	var want [][]byte
	for i := range 1500 {
		payload := bytes.Repeat([]byte{byte(i), 1, 2}, 1+random.IntN(1<<random.IntN(14)))[random.IntN(3):]
		for sent, err := 0, uct.ErrBusy; err != nil; s.receive() {
			if len(payload) <= maxCopy && i%2 == 0 {
				err = s.Send(0, uct.Header{}, payload)
			} else if sent, err = s.Stream(0, uct.Header{}, payload, sent); sent == 0 && s.Send(0, uct.Header{}, nil) == nil {
				want = append(want, []byte{}) // a message may come between, while the total is 0
			}
		}
		want = append(want, payload)
	}
	for len(s.payloads) < len(want) && s.err == nil {
		_ = s.Flush()
		s.receive()
	}
	require.NoError(t, s.err)
	assert.True(t, slices.EqualFunc(want, s.payloads, bytes.Equal))
	assert.Nil(t, s.out.buffer, "an idle endpoint holds no buffer")
}

func TestSystemCallsAreFew(t *testing.T) {
	w := &wire{limit: unlimited}
	s := loop(t, w)
	for range 100 {
		require.NoError(t, s.Send(0, uct.Header{}, make([]byte, 8)))
	}
	_, err := s.Stream(0, uct.Header{}, make([]byte, 16<<10), 0)
	require.NoError(t, err)
	s.receive()
	assert.Len(t, s.payloads, 101)
	assert.Equal(t, 1, w.writes)
	assert.Equal(t, 1, w.reads)

	// After the first long message, each costs one read, and ends the turn.
	for range 5 {
		_, err = s.Stream(0, uct.Header{}, make([]byte, 100_000), 0)
		require.NoError(t, err)
	}
	for i := range 5 {
		s.receive()
		assert.Len(t, s.payloads, 102+i)
		assert.Equal(t, 3+i, w.reads)
	}
}

// FuzzFrames checks that any bytes give the same messages however they are cut.
func FuzzFrames(f *testing.F) {
	var b [frameSize]byte
	for _, size := range []int{0, 3, maxCopy + 100, 1<<48 - 1} {
		encodeFrame(&b, 1, uct.Header{A: 2}, size)
		f.Add(uint8(7), slices.Concat(b[:], make([]byte, min(size, 2*maxCopy)), b[:], bytes.Repeat([]byte("junk"), 20)))
	}
	f.Fuzz(func(t *testing.T, cut uint8, data []byte) {
		parse := func(limit func() int) *side {
			w := &wire{limit: limit, ended: true}
			w.Write(data)
			s := loop(t, w)
			for s.err == nil {
				s.receive()
			}
			return s
		}
		whole, inPieces := parse(unlimited), parse(func() int { return 1 + int(cut) })
		require.Equal(t, whole.payloads, inPieces.payloads)
		require.EqualError(t, inPieces.err, whole.err.Error())
	})
}
