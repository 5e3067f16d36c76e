package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/cache"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

// A Remote is what an agent needs on a host that is not gorun's.
type Remote struct {
	Dir string   // gorun's working directory
	Env []string // what the host's environment takes from gorun's
	// Limits are gorun's.
	Limits Limits
	// Executables are the programs as gorun's host has them, by index. A zero one is
	// for this host to find. The files of the C library follow them.
	Executables []Executable

	login []string // the host's own environment, which the agent fills in
}

// An Executable is a program on gorun's host.
type Executable struct {
	cache.File
	Path string
	// System marks a part of the operating system, of which each host keeps its own.
	System bool
	// Library is nil unless a program uses the C library.
	Library *Library
}

// hostVariables start the entries that describe a host, its devices or a login.
var hostVariables = []string{
	"HOME=", "USER=", "LOGNAME=", "SHELL=", "HOST=", "HOSTNAME=", "PWD=", "OLDPWD=", "TMPDIR=", "DISPLAY=", "XAUTHORITY=",
	"KRB5CCNAME=", "XDG_", "DBUS_", "SSH_", "SLURM", "GPU_DEVICE_ORDINAL=", "ZE_AFFINITY_MASK=", "HABANA_VISIBLE_MODULES=",
}

// travels reports whether another host's ranks take a NAME=VALUE entry from gorun.
// A step has gorun's environment already, with its own node's values in place, but for what srun was not shown.
func travels(entry string, bySrun bool) bool {
	if bySrun {
		return slurm.IsRequest(entry)
	}
	name, _, _ := strings.Cut(entry, "=")
	return !strings.HasSuffix(name, "_VISIBLE_DEVICES") &&
		!slices.ContainsFunc(hostVariables, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

// NewRemote describes this process and the programs, for agents elsewhere, which are Slurm's steps if bySrun.
func NewRemote(programs []Program, bySrun bool) *Remote {
	r := &Remote{Executables: make([]Executable, len(programs))}
	r.Dir, _ = os.Getwd()
	r.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return !travels(entry, bySrun) })
	if r.Limits.Umask = readUmask(); !bySrun { // under Slurm, the site chooses which limits a step inherits
		r.Limits.Soft = readSoftLimits()
	}
	for i, program := range programs {
		c := command{args: program.Args, env: setenv(os.Environ(), program.Env...), dir: program.Dir}
		if path, err := c.find(); err == nil {
			if file, err := cache.Describe(path); err == nil {
				c.path, r.Executables[i] = path, Executable{File: file, Path: path, System: isSystem(path)}
			}
		}
		library := r.addLibrary(c)
		r.Executables[i].Library = library
	}
	return r
}

func isSystem(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, filepath.Dir(target))
}

// adoptEnvironment makes this process as like gorun as the host allows, since the ranks take after it.
func (a *agent) adoptEnvironment() error {
	a.plan.Remote.login = os.Environ()
	for _, entry := range a.plan.Remote.Env {
		name, value, _ := strings.Cut(entry, "=")
		if own := os.Getenv(name); name == "PATH" && own != "" { // an empty entry would mean the current directory
			value += ":" + own
		}
		_ = os.Setenv(name, value) // only a nameless entry fails
	}
	a.enterDirectory()
	if a.plan.HasInput() {
		return a.openInput()
	}
	return nil
}

// inherited returns the environment to which a program's own entries are added.
func (a *agent) inherited(program Program) []string {
	if a.plan.Remote == nil || !program.LoginEnv {
		return os.Environ()
	}
	// All ranks must agree on such settings as GORUN_ENCRYPT.
	return setenv(a.plan.Remote.login, slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !strings.HasPrefix(entry, "GORUN_") && !strings.HasPrefix(entry, "PWD=")
	})...)
}

// enterDirectory moves to gorun's working directory, or says that it cannot if that matters to a rank here.
func (a *agent) enterDirectory() {
	dir := a.plan.Remote.Dir
	err := unix.Chdir(dir)
	if err == nil {
		_ = os.Setenv("PWD", dir)
	} else if slices.ContainsFunc(a.plan.Ranks, func(r Rank) bool { return !filepath.IsAbs(a.plan.Programs[r.Program].Dir) }) {
		here, _ := os.Getwd()
		_ = os.Setenv("PWD", here)
		a.warn("cannot enter the working directory %q (%v), so its ranks start from %s; choose another with -wdir", dir, err, here)
	}
}

func (a *agent) warn(format string, args ...any) {
	a.link.Send(control.Message{Kind: control.Warning, Data: fmt.Appendf(nil, format, args...)})
}

// resolveCommand returns a program's command, with a copy of gorun's file if this host's is missing or differs.
func (a *agent) resolveCommand(index int) (command, error) {
	program := a.plan.Programs[index]
	c, err := prepareCommand(program, a.inherited(program))
	if err != nil {
		return c, err
	}
	c.path, err = c.find()
	if a.plan.Remote == nil {
		return c, err
	}
	executable := a.plan.Remote.Executables[index]
	needsCopy := executable.Path != "" && (err != nil || !executable.System && !executable.IsAt(c.path))
	if needsCopy {
		c.path, err = a.copyOf(index)
		c.args = slices.Concat([]string{c.path}, c.args[1:]) // so that the program can run itself again
	}
	if err == nil {
		err = a.provideLibrary(&c, executable.Library, needsCopy)
	}
	return c, err
}

// copyOf returns the path of this host's copy of one of gorun's files, which it fetches if need be.
func (a *agent) copyOf(index int) (path string, err error) {
	executable := a.plan.Remote.Executables[index]
	if path = executable.Find(); path != "" {
		return path, nil
	}
	if path, err = executable.Store(func(to io.Writer) error { return a.fetch(index, to) }); err != nil {
		return "", fmt.Errorf("cannot copy %s: %w", executable.Path, err)
	}
	return path, nil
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
