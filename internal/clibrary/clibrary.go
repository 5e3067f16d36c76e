// Package clibrary finds the files of the C library for the launcher, and points a program at copies of them.
//
// A program loads one of two fronts, which loads the rest:
//
//	lib/libmpi_abi.so.1     the standard ABI's, which a program is linked to
//	lib/mpich/libmpi.so.12  MPICH's, which is preloaded, since nothing else beats an RPATH
//	lib/libgorun.so         the rest
package clibrary

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	standardFront = "libmpi_abi.so.1"
	mpichFront    = "libmpi.so.12"
	goHalf        = "libgorun.so"

	envPreload = "LD_PRELOAD"
	envPath    = "LD_LIBRARY_PATH"
	envGoHalf  = "GORUN_LIBRARY"
)

// Files are the paths of a front, and of what it loads.
type Files struct{ Front, Go string }

// installedAt returns the files if front is one of ours, and not another MPI's.
func installedAt(front string) (Files, bool) {
	target, err := filepath.EvalSymlinks(front)
	folder := filepath.Dir(target)
	if filepath.Base(front) == mpichFront {
		folder = filepath.Dir(folder)
	}
	f := Files{front, filepath.Join(folder, goHalf)}
	if err == nil {
		_, err = os.Stat(f.Go)
	}
	return f, err == nil
}

// PreloadMPICH returns the environment's entry that makes MPICH's programs use the library which was installed with this gorun.
// What is preloaded already comes first, as a profiler must.
func PreloadMPICH(gorun string, getenv func(string) string) (string, error) {
	gorun, _ = filepath.EvalSymlinks(gorun)
	front := filepath.Join(filepath.Dir(gorun), "..", "lib", "mpich", mpichFront)
	if _, found := installedAt(front); !found {
		return "", fmt.Errorf("the C library is not at %s; run make install-c PREFIX=DIR, and use DIR/bin/gorun", front)
	}
	return preload(getenv, front, front)
}

// preload returns an entry that has front at the end, in place of old.
func preload(getenv func(string) string, old, front string) (string, error) {
	if strings.ContainsAny(front, " :") {
		return "", fmt.Errorf("the system cannot preload %q, whose path has a space or a colon", front)
	}
	others := slices.DeleteFunc(preloaded(getenv), func(path string) bool { return path == old })
	return envPreload + "=" + strings.Join(append(others, front), ":"), nil
}

func preloaded(getenv func(string) string) []string {
	return strings.FieldsFunc(getenv(envPreload), func(r rune) bool { return r == ' ' || r == ':' })
}

// UsedBy returns the files that a program will load in an environment, if it is linked to the library or has it preloaded.
// The program's path may be empty.
func UsedBy(program string, getenv func(string) string) (Files, bool) {
	for _, front := range slices.Concat(preloaded(getenv), linked(program, getenv)) {
		if name := filepath.Base(front); filepath.IsAbs(front) && (name == standardFront || name == mpichFront) {
			if _, err := os.Stat(front); err == nil {
				return installedAt(front)
			}
		}
	}
	return Files{}, false
}

// linked returns the places at which the loader looks for the standard front, if the program needs that.
func linked(program string, getenv func(string) string) (places []string) {
	file, err := elf.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	if needed, _ := file.ImportedLibraries(); !slices.Contains(needed, standardFront) {
		return nil
	}
	late, _ := file.DynString(elf.DT_RUNPATH)
	early, _ := file.DynString(elf.DT_RPATH)
	if len(late) > 0 {
		early = nil
	}
	program, _ = filepath.EvalSymlinks(program)
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(program), "${ORIGIN}", filepath.Dir(program))
	for _, list := range slices.Concat(early, []string{getenv(envPath)}, late, []string{"/usr/local/lib:/usr/lib"}) {
		for _, folder := range filepath.SplitList(origin.Replace(list)) {
			place, _ := filepath.Abs(filepath.Join(folder, standardFront))
			places = append(places, place)
		}
	}
	return places
}

// Redirect returns the environment's entries that make a program load copies in place of f.
func (f Files) Redirect(copies Files, getenv func(string) string) ([]string, error) {
	if slices.Contains(preloaded(getenv), f.Front) {
		entry, err := preload(getenv, f.Front, copies.Front)
		return []string{entry, envGoHalf + "=" + copies.Go}, err
	}
	// Preloading it would put it ahead of a profiler that the program is linked to.
	path := strings.TrimSuffix(filepath.Dir(copies.Front)+":"+getenv(envPath), ":")
	return []string{envPath + "=" + path, envGoHalf + "=" + copies.Go}, nil
}
