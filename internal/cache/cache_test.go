package cache

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func emptyCache(t *testing.T) File {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	path := filepath.Join(t.TempDir(), "prog")
	require.NoError(t, os.WriteFile(path, []byte("content"), 0o644))
	file, err := Describe(path)
	require.NoError(t, err)
	return file
}

func writing(text string) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := io.WriteString(to, text)
		return err
	}
}

func TestOnlyTheRightContentIsKeptOrFound(t *testing.T) {
	file := emptyCache(t)
	_, err := file.Store(writing("CONTENT"))
	require.ErrorContains(t, err, "changed")
	assert.Empty(t, file.Find())

	path, err := file.Store(writing("content"))
	require.NoError(t, err)
	assert.Equal(t, path, file.Find())
	require.NoError(t, os.WriteFile(path, []byte("damaged"), 0o700))
	assert.Empty(t, file.Find())
}

func TestLinkIsNeverTheCache(t *testing.T) {
	file := emptyCache(t)
	require.NoError(t, os.Symlink(t.TempDir(), folders()[0]))
	path, err := file.Store(writing("content"))
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(folders()[1], file.Digest, "prog"), path)
}

func TestCopyThatFailsInOneFolderIsFetchedAgainForTheNext(t *testing.T) {
	file := emptyCache(t)
	entry := filepath.Join(folders()[0], file.Digest)
	require.NoError(t, os.MkdirAll(entry+"/prog/in the way", 0o700))
	path, err := file.Store(writing("content"))
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(folders()[1], file.Digest, "prog"), path)
	assert.Equal(t, path, file.Find())
	left, _ := filepath.Glob(entry + "/.part*")
	assert.Empty(t, left)
}

func TestStaleEntriesAloneAreRemoved(t *testing.T) {
	file := emptyCache(t)
	stale, fresh, foreign := folders()[0]+"/"+strings.Repeat("a", 64), folders()[0]+"/"+strings.Repeat("b", 64), folders()[0]+"/notes"
	for path, age := range map[string]time.Duration{stale: 2 * maxAge, fresh: maxAge / 2, foreign: 2 * maxAge} {
		require.NoError(t, os.MkdirAll(path, 0o700))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	_, err := file.Store(writing("content"))
	require.NoError(t, err)
	assert.NoDirExists(t, stale)
	assert.DirExists(t, fresh)
	assert.DirExists(t, foreign)
}
