package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheConstantsOfPackageABIAreCurrent(t *testing.T) {
	f, err := readFacts()
	require.NoError(t, err)
	want, err := f.goConstants()
	require.NoError(t, err)
	got, err := os.ReadFile("../abi/constants.go")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got), "run go generate ./capi/...")
}

func TestEveryBodyFitsItsRow(t *testing.T) {
	f, err := readFacts()
	require.NoError(t, err)
	bodies, err := findBodies("..")
	require.NoError(t, err)
	require.Contains(t, bodies, "MPI_Send")
	_, err = f.dispatch(bodies)
	assert.NoError(t, err)
}

func TestABodyThatDoesNotFitIsRefused(t *testing.T) {
	f, err := readFacts()
	require.NoError(t, err)
	for text, want := range map[string]string{
		"// F implements MPI_Barrier.\nfunc F(c int) error":                      "comm: the Go function needs *object.Comm or abi.Handle",
		"// F implements MPI_Barrier.\nfunc F(c *object.Comm) (int, error)":      "too many",
		"// F implements MPI_Comm_size.\nfunc F(c *object.Comm) error":           "size: the Go function needs *int",
		"// F implements MPI_Barrier and\n// MPI_Nothing.\nfunc F(c abi.Handle)": "the table has no MPI_Nothing",
	} {
		root := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(root, "p"), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, "p", "p.go"), []byte("package p\n"+text), 0o666))
		bodies, err := findBodies(root)
		require.NoError(t, err)
		_, err = f.dispatch(bodies)
		assert.ErrorContains(t, err, want)
	}
}
