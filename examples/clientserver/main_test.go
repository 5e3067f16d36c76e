package main

import (
	"bufio"
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/ucp"
	"github.com/gorun-mpi/gorun/transport/uct/shm"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestServerAnswersClientsOverTheBestTransportUntilInterrupted(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	serving, interrupt := context.WithCancel(ctx)
	defer interrupt()
	log, out, err := os.Pipe()
	require.NoError(t, err)
	defer log.Close()
	config, served := ucp.Config{LoopbackOnly: true}, make(chan error, 1)
	go func() {
		defer out.Close()
		served <- serve(serving, config, "127.0.0.1:0", out)
	}()
	lines := bufio.NewScanner(log)
	require.True(t, lines.Scan())
	address := strings.TrimPrefix(lines.Text(), "listening on ")

	wrongKey := config
	wrongKey.Key = []byte("another key")
	require.ErrorIs(t, call(ctx, wrongKey, address, "hello", out), ucp.ErrRejected)

	best := "shm"
	if _, err := (shm.Transport{}).Devices(); err != nil {
		best = "tcp"
	}
	for want, allowed := range map[string][]string{" over " + best: nil, "\" over tcp": {"tcp"}} {
		client := config
		client.Allowed = allowed
		var printed strings.Builder
		require.NoError(t, call(ctx, client, address, "hello", &printed))
		assert.Contains(t, printed.String(), `the server replied "HELLO"`)
		assert.Contains(t, printed.String(), want)
		require.True(t, lines.Scan())
		assert.Contains(t, lines.Text(), `said "hello"`)
	}
	interrupt()
	require.NoError(t, <-served)
	require.ErrorIs(t, call(ctx, config, address, "hello", out), ucp.ErrUnreachable)
}
