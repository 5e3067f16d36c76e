package ucp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/nettest"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

func TestStreamIsANetConn(t *testing.T) {
	for _, setup := range []enginetest.Setup{enginetest.Nearest(), enginetest.Paired} {
		t.Run(setup.Name, func(t *testing.T) {
			config := configOf(setup)
			config.Waiting = YieldGoroutine
			c, s := newSide(t, config), newServer(t, config)
			nettest.TestConn(t, func() (c1, c2 net.Conn, stop func(), err error) {
				c1 = c.dial(s).Stream()
				c2, err = s.listener.Streams().Accept()
				if err == nil {
					err = c.peer.Ready(c.ctx)
				}
				return c1, c2, func() { _, _ = c1.Close(), c2.Close() }, err
			})
			c.requireBare()
			s.requireBare()
		})
	}
}

func TestSlowReaderHoldsUpOnlyItsWriter(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		payload := content(0, 3*streamWindow+5)
		written := start(func() error {
			_, err := a.peer.Stream().Write(payload)
			return errors.Join(err, a.peer.Stream().CloseWrite())
		})
		stream := b.peer.Stream()
		b.until("the window is full", func() bool { return stream.received == streamWindow })
		sendMixture(a)(b)
		require.Empty(t, written)
		got, err := io.ReadAll(stream)
		require.NoError(t, err)
		require.True(t, bytes.Equal(payload, got))
		require.NoError(t, await(a, written))
		_, err = a.peer.Stream().Write([]byte{1})
		require.ErrorContains(t, err, "closed for writing")
	})
}

func TestReaderTellsAGracefulEndFromAReset(t *testing.T) {
	for _, graceful := range []bool{true, false} {
		c, s := newSide(t, Config{}), newServer(t, Config{})
		writer, words := c.dial(s).Stream(), []byte("last words")
		_, err := writer.Write(words) // before the connection is up
		require.NoError(t, err)
		clear(words)
		reader := s.accept().Stream()
		if graceful {
			require.NoError(t, errors.Join(writer.Close(), c.Shutdown(c.ctx)))
		} else {
			require.NoError(t, errors.Join(c.peer.Flush(c.ctx), c.Close()))
		}
		got, err := io.ReadAll(reader)
		assert.Equal(t, "last words", string(got))
		if graceful {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, ErrReset)
		}
		_, err = reader.Write(got)
		require.Error(t, err)
		require.NoError(t, reader.Close())
		require.ErrorIs(t, reader.Close(), net.ErrClosed)
	}
}

func TestCloseEndsTheAcceptOfANetListener(t *testing.T) {
	s := newServer(t, Config{})
	l := s.listener.Streams()
	accepted := start(func() error {
		_, err := l.Accept()
		return err
	})
	s.until("Accept waits", func() bool { return s.driver.Parked() == 1 })
	require.NoError(t, l.Close())
	require.ErrorIs(t, await(s.side, accepted), net.ErrClosed)
	_, err := newSide(t, Config{}).DialStream(s.ctx, l.Addr().String())
	requireCause(t, err, ErrUnreachable)
}

func TestHTTPRunsOverStreams(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	web := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		_, _ = w.Write(body)
	})}
	served := start(func() error { return web.Serve(s.listener.Streams()) })
	client := &http.Client{Timeout: enginetest.Patience, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return c.DialStream(ctx, address) },
	}}
	var all errgroup.Group
	for user := range 4 {
		all.Go(func() error {
			for _, size := range []int{0, 10, 2*streamWindow + 1, 10} {
				response, err := client.Post("http://"+s.listener.Addr().String(), "", bytes.NewReader(content(user, size)))
				if err != nil {
					return err
				}
				body, err := io.ReadAll(response.Body)
				if err := errors.Join(err, response.Body.Close()); err != nil {
					return err
				}
				assert.True(t, bytes.Equal(content(user, size), body))
			}
			return nil
		})
	}
	require.NoError(t, all.Wait())
	client.CloseIdleConnections()
	require.NoError(t, web.Close())
	require.ErrorIs(t, await(s.side, served), http.ErrServerClosed)
	c.requireBare()
	s.requireBare()
}

// FuzzStream plays a peer that says anything about the stream, while the user reads. A step is | id | size in 4 KiB |.
func FuzzStream(f *testing.F) {
	const data, read, end, userReads = 0, 1, 2, 3
	f.Add([]byte{data, 9, end, 0, read, 1})
	f.Add([]byte{data, 200, userReads, 100, data, 100, data, 100})
	f.Add([]byte{end, 0, data, 1})
	f.Fuzz(func(t *testing.T, steps []byte) {
		a, _ := join(t, enginetest.ToItself)
		stream := a.peer.Stream()
		a.driver.Lock()
		defer a.driver.Unlock()
		defer a.peer.inner.EndLocked(ErrClosed)
		var unread []byte
		for ; len(steps) >= 2; steps = steps[2:] {
			kind, size := steps[0]%4, int(steps[1])<<12
			if kind == userReads {
				got := make([]byte, size)
				n := stream.take(got)
				require.True(t, n == min(size, len(unread)) && bytes.Equal(unread[:n], got[:n]))
				unread = unread[n:]
				continue
			}
			p := []wire.Packet{
				data: {ID: wire.StreamDataID, Payload: content(len(steps), size)},
				read: wire.Credit{Bytes: size}.Encode(wire.StreamReadID),
				end:  {ID: wire.StreamEndID},
			}[kind]
			if err := stream.onPacket(p); err != nil {
				require.ErrorIs(t, err, ErrReset)
				return
			}
			unread = append(unread, p.Payload...)
			require.LessOrEqual(t, len(unread), streamWindow)
			require.Zero(t, stream.unacknowledged)
		}
	})
}
