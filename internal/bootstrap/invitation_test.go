package bootstrap

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAJobWithdrawsOnlyItsOwnInvitation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job")
	older, newer := Invitation{"older", []string{"a:1"}}, Invitation{"newer", []string{"a:2"}}
	require.NoError(t, older.Write(path))
	require.NoError(t, newer.Write(path))
	older.Withdraw(path)
	found, err := ReadInvitation(path)
	require.NoError(t, err)
	assert.Equal(t, newer, found)
	newer.Withdraw(path)
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func FuzzInvitationIsRefusedOrComplete(f *testing.F) {
	f.Add([]byte("\ufeff" + `{"key":"k","addresses":["a:1"]}`))
	f.Add([]byte(`{"key":"k","addresses":[]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		read, err := decodeInvitation(text)
		if err != nil {
			return
		}
		assert.NotEmpty(t, read.Secret)
		assert.NotEmpty(t, read.Addresses)
		written, err := json.Marshal(read)
		require.NoError(t, err)
		again, err := decodeInvitation(written)
		require.NoError(t, err)
		assert.Equal(t, read, again)
	})
}
