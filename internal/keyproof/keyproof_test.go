package keyproof

import (
	"bytes"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

var key, text = []byte("the key of the job"), []byte("some text")

func TestSumIsTheHMACOfTheLabelAndTheText(t *testing.T) {
	// printf 'gorun ud hellosome text' | openssl dgst -sha256 -hmac 'the key of the job'
	const want = "fe6c3b5a78d3480002f6a4b755b5983b87e867280b2ba653d552f5a61f57af84"
	assert.Equal(t, want, hex.EncodeToString(DatagramHello.Sum(key, text)))
	assert.Equal(t, want, hex.EncodeToString(DatagramHello.Sum(key, text[:3], nil, text[3:])))
}

func TestNoTextMakesOnePurposePassForAnother(t *testing.T) {
	for p := range purposes {
		for q := range purposes {
			assert.Equal(t, p == q, strings.HasPrefix(labels[p], labels[q]), "%q and %q", labels[p], labels[q])
			assert.Equal(t, p == q, p.Verify(q.Sum(key, text), key, text))
		}
	}
}

func TestProofIsGoodOnlyForItsKeyAndText(t *testing.T) {
	proof := RDMAHello.Sum(key, text)
	assert.False(t, RDMAHello.Verify(proof, []byte("another key"), text))
	assert.False(t, RDMAHello.Verify(proof, key, text[1:]))
}

func TestNoncesDiffer(t *testing.T) {
	first := NewNonce()
	assert.NotEqual(t, first, NewNonce())
}

func FuzzOnlyTheProofOrEnoughOfItsStartVerifies(f *testing.F) {
	genuine := ConnectRequest.Sum(key, text)
	for length := range Size + 1 {
		f.Add(genuine[:length])
		f.Add(append(bytes.Clone(genuine[:length]), 0))
	}
	f.Fuzz(func(t *testing.T, proof []byte) {
		assert.Equal(t, len(proof) >= ShortSize && bytes.HasPrefix(genuine, proof), ConnectRequest.Verify(proof, key, text))
	})
}

// serveTLS returns the outcome of a handshake between an acceptor and the dialer that dial makes.
func serveTLS(t *testing.T, secret [Size]byte, dial func(net.Conn) *tls.Conn) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer near.Close()
	far, err := listener.Accept()
	require.NoError(t, err)
	defer far.Close()
	acceptor, err := TLS(far, false, secret)
	require.NoError(t, err)
	dialer, done := dial(near), make(chan error)
	go func() { done <- dialer.Handshake() }()
	return errors.Join(acceptor.Handshake(), <-done)
}

func TestTLSAcceptsOnlyADialerWithTheSecret(t *testing.T) {
	secret := [Size]byte{1}
	require.NoError(t, serveTLS(t, secret, func(conn net.Conn) *tls.Conn {
		dialer, err := TLS(conn, true, secret)
		require.NoError(t, err)
		return dialer
	}))
	require.ErrorContains(t, serveTLS(t, secret, func(conn net.Conn) *tls.Conn {
		return tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	}), "certificate")
}
