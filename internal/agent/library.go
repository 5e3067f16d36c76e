package agent

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/cache"
	"github.com/gorun-mpi/gorun/internal/clibrary"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// A Library is the C library as a program uses it on gorun's host. Its files are indices of [Remote.Executables].
type Library struct{ Front, Go int }

func (c command) getenv(name string) string { return proc.Getenv(c.env, name) }

// addLibrary describes the library that a program uses, or returns nil.
func (r *Remote) addLibrary(c command) *Library {
	files, found := clibrary.UsedBy(c.path, c.getenv)
	if !found {
		return nil
	}
	add := func(path string) int {
		if i := slices.IndexFunc(r.Executables, func(e Executable) bool { return e.Path == path }); i >= 0 {
			return i
		}
		file, err := cache.Describe(path)
		if err != nil {
			return -1
		}
		r.Executables = append(r.Executables, Executable{File: file, Path: path})
		return len(r.Executables) - 1
	}
	if l := (Library{add(files.Front), add(files.Go)}); l.Front >= 0 && l.Go >= 0 {
		return &l
	}
	return nil
}

// provideLibrary points a command at a copy of the library, unless this host has the same one in the same place.
// A program that is a copy itself may look for it elsewhere.
func (a *agent) provideLibrary(c *command, l *Library, isCopy bool) (err error) {
	if l == nil {
		return nil
	}
	front, rest := a.plan.Remote.Executables[l.Front], a.plan.Remote.Executables[l.Go]
	if !isCopy && front.IsAt(front.Path) && rest.IsAt(rest.Path) {
		return nil
	}
	var copies clibrary.Files
	if copies.Front, err = a.copyOf(l.Front); err != nil {
		return err
	}
	if copies.Go, err = a.copyOf(l.Go); err != nil {
		return err
	}
	entries, err := clibrary.Files{Front: front.Path, Go: rest.Path}.Redirect(copies, c.getenv)
	c.env = setenv(c.env, entries...)
	return err
}
