// Package layers holds the test that keeps imports pointing one way.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/gorun-mpi/gorun/"

// arrows says what each package may import, beside the leaves. A name ending in /* stands
// for the packages below it, and the first line that fits a package is the one that counts.
var arrows = []struct{ from, to string }{
	{"cmd/gorun", "launcher internal/bootstrap internal/cmdline transport/uct transport/uct/all"},
	{"capi/internal/abi", ""},
	{"capi/internal/bridge", ""},
	{"capi/internal/table", ""},
	{"capi/internal/gen", "capi/internal/table"},
	{"capi/internal/caller", "capi/internal/abi"},
	{"capi/internal/object", "capi/internal/abi capi/internal/caller internal/core internal/core/* internal/coll internal/coll/* internal/engine"},
	{"capi/*", "capi/internal/* internal/core internal/core/* internal/coll internal/coll/* internal/record internal/report internal/engine internal/rma"},
	{"internal/cmdline", "launcher internal/bootstrap transport/uct/all"},
	{"launcher", "internal/agent internal/bootstrap internal/control internal/report transport/uct/all"},
	{"internal/agent", "internal/bootstrap internal/control internal/report"},
	{"internal/bootstrap", "internal/control internal/report"},
	{"internal/control", "internal/report"},
	{"internal/record", "internal/report"},
	{"internal/harness", "mpi mpi/mpitest internal/core internal/bootstrap internal/coll internal/uctmock transport/uct transport/uct/*"},
	{"mpi/mpitest", "mpi internal/bootstrap internal/report"},
	{"mpi", "internal/core internal/core/arrayfile internal/core/fileio internal/core/mailbox internal/core/halo internal/core/window internal/coll internal/record internal/engine"},
	{"internal/core/arrayfile", "internal/core internal/core/fileio internal/coll"},
	{"internal/core/fileio", "internal/core internal/coll internal/engine"},
	{"internal/core/halo", "internal/core internal/coll internal/record internal/engine"},
	{"internal/core/window", "internal/core internal/core/polling internal/coll internal/record internal/engine internal/rma"},
	{"internal/core/buffered", "internal/core internal/engine"},
	{"internal/core/onesided", "internal/core internal/core/window internal/coll internal/engine internal/engine/wire internal/rma"},
	{"internal/core/mpiio", "internal/core internal/core/fileio internal/coll internal/engine internal/engine/wire"},
	{"internal/core/mailbox", "internal/core internal/coll internal/engine"},
	{"internal/core/polling", "internal/record internal/report internal/engine"},
	{"internal/core", "internal/core/polling internal/bootstrap internal/coll internal/record internal/report internal/engine internal/rma transport/uct"},
	{"internal/coll", "internal/coll/* internal/engine internal/engine/progress transport/uct"},
	{"internal/coll/control", "internal/engine transport/uct"},
	{"internal/coll/*", ""},
	{"transport/ucp", "internal/engine internal/engine/* internal/rma transport/uct transport/uct/all"},
	{"internal/rma", "internal/engine internal/engine/* transport/uct"},
	{"internal/engine", "internal/engine/* transport/uct transport/uct/all"},
	{"internal/engine/enginetest", "internal/engine/lane internal/engine/wire internal/uctmock transport/uct transport/uct/*"},
	{"internal/engine/lane", "internal/engine/progress internal/engine/wire internal/engine/wireup transport/uct"},
	{"internal/engine/progress", "transport/uct"},
	{"internal/engine/wireup", "internal/engine/wire transport/uct"},
	{"internal/engine/wire", "internal/engine/match transport/uct"},
	{"internal/engine/*", ""},
	{"internal/uctmock", "transport/uct"},
	{"transport/uct/all", "transport/uct transport/uct/*"},
	{"transport/uct", "transport/uct/internal/fdlimit"},
	{"transport/uct/ud", "transport/uct transport/uct/internal/* transport/uct/ud/*"},
	{"transport/uct/rdma", "transport/uct transport/uct/internal/* transport/uct/rdma/*"},
	{"transport/uct/*", "transport/uct transport/uct/internal/*"},
	{"examples/*", "mpi transport/ucp transport/uct transport/uct/all"},
	{"bench", "bench/* mpi transport/ucp transport/uct transport/uct/all"},
	{"bench/limit", ""},
	{"bench/*", "bench/* mpi"},
}

func fits(pattern, name string) bool {
	folder, below := strings.CutSuffix(pattern, "*")
	return pattern == name || below && strings.HasPrefix(name, folder)
}

// targets returns what a package may import. One with no line is a leaf: any may import it, and it only other leaves.
func targets(name string) (allowed []string, isLeaf bool) {
	for _, a := range arrows {
		if fits(a.from, name) {
			return strings.Fields(a.to), false
		}
	}
	return nil, strings.HasPrefix(name, "internal/") && name != "internal/report"
}

func TestImportsFollowTheArrows(t *testing.T) {
	root := os.DirFS("../..")
	seen := 0
	require.NoError(t, fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		require.NoError(t, err)
		allowed, _ := targets(path.Dir(name))
		for _, spec := range file.Imports {
			full, _ := strconv.Unquote(spec.Path.Value)
			if imported, ours := strings.CutPrefix(full, module); ours {
				seen++
				_, isLeaf := targets(imported)
				permitted := isLeaf || slices.ContainsFunc(allowed, func(pattern string) bool { return fits(pattern, imported) })
				assert.True(t, permitted, "%s imports %s", name, imported)
			}
		}
		return nil
	}))
	assert.Positive(t, seen)
}
