package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"
)

// A body is the Go function that carries out a row of the table. Its types are as its source spells them.
type body struct {
	folder, name    string
	params, results []string
	position        token.Position
}

var (
	claim    = regexp.MustCompile(`^\w+\s+implements\s+((?:MPIX?_\w+(?:,|\s|\band\b)*)+)`)
	callName = regexp.MustCompile(`MPIX?_\w+`)
)

// findBodies reads the packages under root, and returns their functions by the names that their comments claim.
func findBodies(root string) (map[string]*body, error) {
	paths, err := filepath.Glob(filepath.Join(root, "*", "*.go"))
	if err != nil {
		return nil, err
	}
	bodies, files := map[string]*body{}, token.NewFileSet()
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok {
				continue
			}
			for _, name := range callName.FindAllString(claim.FindString(f.Doc.Text()), -1) {
				b := &body{filepath.Base(filepath.Dir(path)), f.Name.Name, typesOf(f.Type.Params), typesOf(f.Type.Results), files.Position(f.Pos())}
				if other := bodies[name]; other != nil {
					return nil, fmt.Errorf("%v and %v both implement %s", other.position, b.position, name)
				}
				bodies[name] = b
			}
		}
	}
	return bodies, nil
}

func typesOf(fields *ast.FieldList) (all []string) {
	if fields == nil {
		return nil
	}
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			all = append(all, types.ExprString(field.Type))
		}
	}
	return all
}
