package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// mountStats is where Linux names each NFS mount's pNFS layout. Tests change it.
var mountStats = "/proc/self/mountstats"

// CheckLayout refuses a directory whose NFS client writes whole pages however a file is opened.
// Two hosts would then overwrite each other's bytes where their parts meet.
func CheckLayout(dir string) error {
	stats, err := os.ReadFile(mountStats)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if layout := layoutOf(dir, string(stats)); layout == "LAYOUT_BLOCK_VOLUME" || layout == "LAYOUT_SCSI" {
		return fmt.Errorf("its directory is mounted with pNFS's %s, on which hosts overwrite each other's bytes; "+
			"save from one host, or to another file system", layout)
	}
	return nil
}

// escapeMount writes a path as the kernel writes a mount point.
var escapeMount = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace

// layoutOf returns the pNFS layout of the innermost mount that holds dir, or "". dir is absolute, and has no links.
func layoutOf(dir, stats string) (layout string) {
	dir = escapeMount(dir) + "/"
	longest := 0
	for mount := range strings.SplitSeq(stats, "\ndevice ") {
		_, rest, _ := strings.Cut(mount, " mounted on ")
		point, rest, found := strings.Cut(rest, " with fstype ")
		if point = strings.TrimSuffix(point, "/") + "/"; found && len(point) >= longest && strings.HasPrefix(dir, point) {
			longest = len(point)
			_, layout, _ = strings.Cut(rest, ",pnfs=")
		}
	}
	if end := strings.IndexAny(layout, ",\n"); end >= 0 {
		layout = layout[:end]
	}
	return layout
}
