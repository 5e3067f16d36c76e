package control

import (
	"bytes"
	"encoding/hex"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

var key = []byte("the key of the job")

// serve starts a listener that sends each rank its own number.
func serve(t *testing.T) *Listener {
	l, err := Listen(key)
	require.NoError(t, err)
	start(t, l, func(rank int, conn *Conn) {
		defer conn.Close()
		conn.Send(Message{Kind: Welcome, Rank: rank})
		assert.NoError(t, conn.Flush())
	})
	return l
}

func start(t *testing.T, l *Listener, handle func(rank int, conn *Conn)) {
	served := make(chan error)
	go func() { served <- l.Serve(handle) }()
	t.Cleanup(func() {
		l.Close()
		assert.NoError(t, <-served)
	})
}

func connect(t *testing.T, l *Listener) net.Conn {
	socket, err := net.Dial(l.socket.Addr().Network(), l.Address())
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func TestRankWithTheKeyIsAdmitted(t *testing.T) {
	conn, err := Dial(serve(t).Address(), key, 7)
	require.NoError(t, err)
	defer conn.Close()
	m, err := conn.Receive()
	require.NoError(t, err)
	assert.Equal(t, Message{Kind: Welcome, Rank: 7}, m)
}

func TestOnlyARankWithTheKeyGetsTheHostsMemory(t *testing.T) {
	l, err := Listen(key)
	require.NoError(t, err)
	shared, err := os.Create(filepath.Join(t.TempDir(), "memory"))
	require.NoError(t, err)
	defer shared.Close()
	l.ShareMemory(shared)
	start(t, l, func(_ int, conn *Conn) { conn.Close() })

	outsider := &memoryReceiver{Conn: connect(t, l)}
	require.Error(t, greet(outsider, []byte("another key"), newHello(0)))
	assert.Nil(t, outsider.memory)

	conn, err := Dial(l.Address(), key, 0)
	require.NoError(t, err)
	defer conn.Close()
	if l.socket.Addr().Network() != "unix" {
		assert.Nil(t, conn.Memory())
		return
	}
	defer conn.Memory().Close()
	_, err = conn.Memory().WriteString("written by the rank")
	require.NoError(t, err)
	written, err := os.ReadFile(shared.Name())
	require.NoError(t, err)
	assert.Equal(t, "written by the rank", string(written))
}

func TestCallerWithoutTheKeyHearsNothing(t *testing.T) {
	socket := connect(t, serve(t))
	_, err := socket.Write(hello{version: version}.encode([]byte("another key"), keyproof.ControlRank))
	require.NoError(t, err)
	answer, _ := io.ReadAll(socket)
	assert.Empty(t, answer)
}

func TestEchoedHelloDoesNotPassForTheAgents(t *testing.T) {
	assert.ErrorIs(t, greet(new(bytes.Buffer), key, hello{version: version}), ErrWrongKey)
}

func TestHelloIsTheSameInEveryRelease(t *testing.T) {
	const released = "020000000300000000000000000000000000000000000000" + "9c71360f08f72c90c4cdc3c8b284a78de07e033eba22cb3eee27ce64cb20eb7d"
	assert.Equal(t, released, hex.EncodeToString(hello{version: 2, rank: 3}.encode(key, keyproof.ControlRank)))
}

func TestOtherVersionIsRefusedWithAdvice(t *testing.T) {
	socket := connect(t, serve(t))
	require.ErrorContains(t, greet(socket, key, hello{version: version + 1}), "same release")
	answer, _ := io.ReadAll(socket)
	assert.Empty(t, answer)
}

func TestSendKeepsOrderAndNeverWaitsForTheReader(t *testing.T) {
	near, far := net.Pipe()
	sender, receiver := NewConn(near), NewConn(far)
	defer sender.Close()
	data := bytes.Repeat([]byte("x"), 100_000)
	for i := range 50 {
		sender.Send(Message{Kind: Gossip, Rank: i, Value: -i, Data: data})
	}
	for i := range 50 {
		m, err := receiver.Receive()
		require.NoError(t, err)
		require.Equal(t, Message{Kind: Gossip, Rank: i, Value: -i, Data: data}, m)
	}
	require.NoError(t, sender.Flush())

	receiver.Close()
	sender.Send(Message{Kind: Done})
	assert.Error(t, sender.Flush())
}

func FuzzMessage(f *testing.F) {
	f.Add(Message{Kind: Aborted, Rank: 3, Value: -1, Data: []byte("why")}.appendTo(nil))
	f.Add(Message{Kind: Aborted, Data: []byte("cut short")}.appendTo(nil)[:20])
	f.Add(bytes.Repeat([]byte{0xff}, 64))
	f.Fuzz(func(t *testing.T, b []byte) {
		if m, err := readMessage(bytes.NewReader(b)); err == nil {
			assert.True(t, bytes.HasPrefix(b, m.appendTo(nil)))
		}
	})
}

func FuzzHello(f *testing.F) {
	genuine := hello{version: version, rank: 3}.encode(key, keyproof.ControlRank)
	f.Add(genuine)
	f.Add(make([]byte, helloSize))
	f.Fuzz(func(t *testing.T, b []byte) {
		_, err := readHello(bytes.NewReader(b), key, keyproof.ControlRank)
		assert.Equal(t, bytes.HasPrefix(b, genuine), err == nil)
	})
}
