package handover

import (
	"context"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func listen(t *testing.T) *Giver {
	g, err := Listen()
	require.NoError(t, err)
	t.Cleanup(g.Close)
	return g
}

func TestTakerGetsEachDescriptorAtItsNumberAndKeepsNone(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	g, given := listen(t), make(chan error)
	go func() { given <- g.Give(t.Context(), map[int]int{0: int(reader.Fd()), 7: int(writer.Fd())}) }()
	require.NoError(t, Take(g.Address(), func(attr syscall.ProcAttr) error {
		dir, _ := os.Getwd()
		assert.Equal(t, dir, attr.Dir)
		assert.Equal(t, os.Environ(), attr.Env)
		require.Len(t, attr.Files, 8)
		assert.Equal(t, ^uintptr(0), attr.Files[3])
		_, err := syscall.Write(int(attr.Files[7]), []byte("seven"))
		return err
	}))
	require.NoError(t, <-given)
	require.NoError(t, writer.Close())
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "seven", string(text))
}

func TestGiverThatHasGivenUpLetsNothingStart(t *testing.T) {
	g := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, g.Give(ctx, nil))
	require.Error(t, Take(g.Address(), func(syscall.ProcAttr) error { return nil }))
}
