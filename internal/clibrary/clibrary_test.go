package clibrary

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// install makes empty files under a new folder, which it returns.
func install(t *testing.T, folder string, names ...string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range names {
		path := filepath.Join(root, folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, nil, 0o666))
	}
	return filepath.Join(root, folder)
}

var whole = []string{"bin/gorun", "lib/libgorun.so", "lib/mpich/libmpi.so.12"}

func preloading(list string) func(string) string {
	return func(name string) string { return map[string]string{envPreload: list}[name] }
}

func TestOurFrontIsPreloadedOnceAndAfterAnyProfiler(t *testing.T) {
	prefix := install(t, "prefix", whole...)
	front := prefix + "/lib/mpich/libmpi.so.12"
	entry, err := PreloadMPICH(prefix+"/bin/gorun", preloading(front+" /tool.so"))
	require.NoError(t, err)
	assert.Equal(t, "LD_PRELOAD=/tool.so:"+front, entry)
}

func TestALibraryThatCannotBePreloadedIsRefused(t *testing.T) {
	_, err := PreloadMPICH(install(t, "prefix", "bin/gorun")+"/bin/gorun", preloading(""))
	require.ErrorContains(t, err, "make install-c")
	_, err = PreloadMPICH(install(t, "two words", whole...)+"/bin/gorun", preloading(""))
	require.ErrorContains(t, err, "a space")
}

func TestOnlyOurOwnLibraryIsRedirected(t *testing.T) {
	_, found := UsedBy("", preloading(install(t, "conda", "lib/libmpi.so.12")+"/lib/libmpi.so.12"))
	assert.False(t, found)

	getenv := preloading("/tool.so:" + install(t, "prefix", whole...) + "/lib/mpich/libmpi.so.12")
	files, found := UsedBy("", getenv)
	require.True(t, found)
	entries, err := files.Redirect(Files{"/a/libmpi.so.12", "/b/libgorun.so"}, getenv)
	require.NoError(t, err)
	assert.Equal(t, []string{"LD_PRELOAD=/tool.so:/a/libmpi.so.12", "GORUN_LIBRARY=/b/libgorun.so"}, entries)
}
