package layers

import (
	"go/ast"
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

func parse(t *testing.T, name string, text any) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	require.NoError(t, err)
	return file
}

// sources parses the files that ship, for every build tag, by their path in the module.
func sources(t *testing.T, root string) map[string]*ast.File {
	files := map[string]*ast.File{}
	require.NoError(t, fs.WalkDir(os.DirFS("../.."), root, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "testdata/") {
			files[name] = parse(t, "../../"+name, nil)
		}
		return err
	}))
	require.NotEmpty(t, files, root)
	return files
}

func importsOf(file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

// memberOf returns X if the node is pkg.X, and otherwise "".
func memberOf(pkg string, node ast.Node) string {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if name, ok := selector.X.(*ast.Ident); ok && name.Name == pkg {
			return selector.Sel.Name
		}
	}
	return ""
}

// impurities lists a file's ways to a lock, to I/O and to the clock.
func impurities(file *ast.File) (found []string) {
	for _, imported := range importsOf(file) {
		root, _, _ := strings.Cut(imported, "/")
		if slices.Contains([]string{"sync", "net", "os", "context", "syscall", "runtime"}, root) {
			found = append(found, imported)
		}
	}
	for node := range ast.Preorder(file) {
		if name := memberOf("time", node); name != "" && name != "Duration" && !strings.HasSuffix(strings.ToLower(name), "second") {
			found = append(found, "time."+name)
		}
	}
	return found
}

func TestPurePackagesHaveNoLockIOOrClock(t *testing.T) {
	const impure = `package p; import ("sync/atomic"; "time"); var d time.Duration = time.Since(t) + time.Second`
	require.Equal(t, []string{"sync/atomic", "time.Since"}, impurities(parse(t, "", impure)))

	for _, pkg := range []string{"list", "engine/flow", "engine/match", "engine/wire", "engine/wireup"} {
		for name, file := range sources(t, "internal/"+pkg) {
			assert.Empty(t, impurities(file), name)
		}
	}
}

// headerUses goes by names, since types would take a build. A field C that is received from is a timer's.
func headerUses(file *ast.File) (found []string) {
	var channel ast.Node
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				channel = n.X
			}
		case *ast.SelectorExpr:
			if slices.Contains([]string{"A", "B", "C", "D"}, n.Sel.Name) && node != channel && memberOf("testing", n) == "" {
				found = append(found, n.Sel.Name)
			}
		case *ast.CompositeLit:
			if memberOf("uct", n.Type) == "Header" && len(n.Elts) > 0 {
				found = append(found, "uct.Header{...}")
			}
		}
	}
	return found
}

func TestAboveTheTransportsOnlyWireTouchesAHeadersFields(t *testing.T) {
	const prying = `package p; var a, b, c, d = h.B, uct.Header{1, 2, 3, 4}, uct.Header{}, <-timer.C`
	require.Equal(t, []string{"B", "uct.Header{...}"}, headerUses(parse(t, "", prying)))

	// The last two use the transports directly.
	exempt := []string{"transport/uct", "transport/uct/*", "internal/engine/wire", "bench", "examples/ucthello"}
	files, seesHeaders := sources(t, "."), map[string]bool{}
	for name, file := range files {
		for _, imported := range importsOf(file) {
			if imported == module+"transport/uct" || strings.HasPrefix(imported, module+"internal/engine") {
				seesHeaders[path.Dir(name)] = true
			}
		}
	}
	require.True(t, seesHeaders["internal/engine"])
	for name, file := range files {
		if pkg := path.Dir(name); seesHeaders[pkg] && !slices.ContainsFunc(exempt, func(pattern string) bool { return fits(pattern, pkg) }) {
			assert.Empty(t, headerUses(file), name)
		}
	}
}
