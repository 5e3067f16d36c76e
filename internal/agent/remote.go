package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/cache"
	"github.com/gorun-mpi/gorun/internal/control"
)

// A Remote is what an agent needs on a host that is not gorun's.
type Remote struct {
	Dir string   // gorun's working directory
	Env []string // gorun's environment
	// Executables are the programs as gorun's host has them, by index. A zero one is
	// for this host to find.
	Executables []Executable
}

// An Executable is a program on gorun's host.
type Executable struct {
	cache.File
	Path string
	// System marks a part of the operating system, of which each host keeps its own.
	System bool
}

// hostVariables start the entries that describe a host or a login, and so do not travel.
var hostVariables = []string{
	"HOME=", "USER=", "LOGNAME=", "SHELL=", "HOST=", "HOSTNAME=", "PWD=", "OLDPWD=", "TMPDIR=", "DISPLAY=", "XAUTHORITY=",
	"KRB5CCNAME=", "XDG_", "DBUS_", "SSH_", "SLURM", "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=",
}

// NewRemote describes this process and the programs, for agents elsewhere.
func NewRemote(programs []Program) *Remote {
	r := &Remote{Executables: make([]Executable, len(programs))}
	r.Dir, _ = os.Getwd()
	r.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(hostVariables, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	for i, program := range programs {
		c := command{args: program.Args, env: setenv(os.Environ(), program.Env...), dir: program.Dir}
		if path, err := c.find(); err == nil {
			if file, err := cache.Describe(path); err == nil {
				r.Executables[i] = Executable{file, path, isSystem(path)}
			}
		}
	}
	return r
}

func isSystem(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, filepath.Dir(target))
}

// adoptEnvironment makes this process as like gorun as the host allows, since the ranks take after it.
func (a *agent) adoptEnvironment() error {
	for _, entry := range a.plan.Remote.Env {
		name, value, _ := strings.Cut(entry, "=")
		if own := os.Getenv(name); name == "PATH" && own != "" { // an empty entry would mean the current directory
			value += ":" + own
		}
		_ = os.Setenv(name, value) // only a nameless entry fails
	}
	if os.Chdir(a.plan.Remote.Dir) == nil {
		_ = os.Setenv("PWD", a.plan.Remote.Dir)
	}
	if a.plan.Ranks[0].Number == 0 {
		return a.openInput()
	}
	return nil
}

// resolveCommand returns a program's command, with a copy of gorun's file if this host's is missing or differs.
func (a *agent) resolveCommand(index int) (command, error) {
	c, err := prepareCommand(a.plan.Programs[index])
	if err != nil {
		return c, err
	}
	c.path, err = c.find()
	if a.plan.Remote == nil {
		return c, err
	}
	executable := a.plan.Remote.Executables[index]
	if executable.Path == "" || err == nil && (executable.System || executable.IsAt(c.path)) {
		return c, err
	}
	if c.path = executable.Find(); c.path == "" {
		if c.path, err = executable.Store(func(to io.Writer) error { return a.fetch(index, to) }); err != nil {
			return c, fmt.Errorf("cannot copy %s: %w", c.args[0], err)
		}
	}
	c.args = slices.Concat([]string{c.path}, c.args[1:]) // so that the program can run itself again
	return c, nil
}

// fetch asks gorun for a program. Orders that come meanwhile are kept for later.
func (a *agent) fetch(index int, to io.Writer) error {
	a.link.Send(control.Message{Kind: control.Fetch, Value: index})
	for {
		m, err := a.link.Receive()
		switch {
		case err != nil:
			return err
		case m.Kind == control.Kill:
			return errors.New("the job has ended")
		case m.Kind != control.Piece:
			a.deferred = append(a.deferred, m)
		case len(m.Data) == 0:
			return nil
		default:
			if _, err := to.Write(m.Data); err != nil {
				return err
			}
		}
	}
}
