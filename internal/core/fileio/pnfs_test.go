package fileio_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func nfsMount(point, layout string) string {
	return "device server:/export mounted on " + point + " with fstype nfs4 statvers=1.1\n\topts:\trw,vers=4.1\n" +
		"\tnfsv4:\tbm0=0xfdffbfff,acl=0x3,sessions,pnfs=" + layout + ",lease_time=90\n\tsec:\tflavor=1\n\n"
}

var mounts = "device /dev/sda1 mounted on / with fstype ext4\n" + nfsMount("/data", "LAYOUT_SCSI") +
	"device tmpfs mounted on /data/local with fstype tmpfs\n" + nfsMount(`/my\040runs`, "LAYOUT_BLOCK_VOLUME") +
	nfsMount("/covered", "LAYOUT_SCSI") + nfsMount("/covered", "not configured")

func TestLayoutIsThatOfTheInnermostMount(t *testing.T) {
	for dir, want := range map[string]string{
		"/": "", "/data": "LAYOUT_SCSI", "/data/a": "LAYOUT_SCSI", "/database": "", "/data/local/a": "",
		"/my runs/a": "LAYOUT_BLOCK_VOLUME", "/covered": "not configured",
	} {
		assert.Equal(t, want, fileio.LayoutOf(dir, mounts), dir)
	}
}

func FuzzLayoutOf(f *testing.F) {
	f.Add("/data", mounts)
	f.Fuzz(func(t *testing.T, dir, stats string) {
		if layout := fileio.LayoutOf(dir, stats); layout != "" {
			require.Contains(t, stats, ",pnfs="+layout)
			require.NotContains(t, layout, "\n")
		}
	})
}

func TestOnlyOneHostMaySaveThroughABlockLayout(t *testing.T) {
	one, two := fileOf(t, 1), fileOf(t, 2)
	for layout, refused := range map[string]bool{"LAYOUT_SCSI": true, "LAYOUT_BLOCK_VOLUME": true, "LAYOUT_FLEX_FILES": false} {
		fileio.SetMountStats(t, newFile(t, nfsMount("/", layout)))
		path := filepath.Join(t.TempDir(), "a.npy")
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) { require.NoError(t, save(ctx, c, path, 1)) })
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			if err := save(ctx, c, path, 2); refused {
				require.ErrorContains(t, err, "pNFS's "+layout)
			} else {
				require.NoError(t, err)
			}
		}, harness.WithHosts(harness.Placements["round-robin"]))
		checkOnlyFile(t, path, map[bool]string{true: one, false: two}[refused])
	}
}
