package cmdline

import (
	"fmt"
	"os"

	"github.com/gorun-mpi/gorun/internal/clibrary"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// preloadLibrary carries out -mpich, once each program has its environment.
func (l *Line) preloadLibrary() error {
	if !l.mpich {
		return nil
	}
	gorun, err := os.Executable()
	for i := 0; err == nil && i < len(l.Job.Programs); i++ {
		p := &l.Job.Programs[i]
		var entry string
		entry, err = clibrary.PreloadMPICH(gorun, func(name string) string { return proc.Getenv(p.Env, name) })
		p.Env = append(p.Env, entry)
	}
	if err != nil {
		return fmt.Errorf("-mpich: %w", err)
	}
	return nil
}
