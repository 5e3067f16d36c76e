package fileio

import "testing"

// SetSizes makes small arrays take the paths of large ones.
func SetSizes(t *testing.T, tile, run int) {
	oldTile, oldRun := tileSize, longRun
	tileSize, longRun = tile, run
	t.Cleanup(func() { tileSize, longRun = oldTile, oldRun })
}

// TreatAsNFS takes the file systems of a type for NFS.
func TreatAsNFS(t *testing.T, magic int64) {
	old := nfsMagic
	nfsMagic = magic
	t.Cleanup(func() { nfsMagic = old })
}

// SetMountStats reads the list of mounts from another file.
func SetMountStats(t *testing.T, path string) {
	old := mountStats
	mountStats = path
	t.Cleanup(func() { mountStats = old })
}

var LayoutOf = layoutOf

// Before calls f before each step that a rank takes in the file system. Its error is that step's.
func Before(t *testing.T, f func(step string, rank int, bytes []byte) error) {
	old := before
	before = func(s step, rank int, bytes []byte) error { return f(string(s), rank, bytes) }
	t.Cleanup(func() { before = old })
}
