package agent

import (
	"debug/buildinfo"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/proc"
)

// A command is a Program as found on this host.
type command struct {
	path string
	args []string
	env  []string
	dir  string
}

// prepareCommand returns a command that lacks only its path.
func prepareCommand(program Program, inherited []string) (c command, err error) {
	c = command{args: program.Args, env: inherited}
	if program.Dir != "" {
		if c.dir, err = filepath.Abs(program.Dir); err == nil {
			err = unix.Access(c.dir+"/.", unix.X_OK)
		}
		if err != nil {
			return c, failure(StatusUsage, "-wdir %s: %v", program.Dir, err)
		}
		c.env = setenv(c.env, "PWD="+c.dir)
	}
	c.env = setenv(c.env, program.Env...)
	return c, nil
}

// find looks for a bare name in the ranks' PATH, and then for any name in the
// current directory and in the ranks'.
func (c command) find() (string, error) {
	name := c.args[0]
	var folders []string
	if !strings.Contains(name, "/") {
		folders = filepath.SplitList(proc.Getenv(c.env, "PATH"))
	}
	folders = append(folders, "")
	if c.dir != "" && !filepath.IsAbs(name) {
		folders = append(folders, c.dir)
	}
	var refusal error
	for _, folder := range folders {
		path := name
		if folder != "" {
			path = folder + "/" + name
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrPermission) && strings.Contains(name, "/"):
			refusal = syscall.EACCES
		case err != nil:
		case info.IsDir():
			refusal = syscall.EISDIR
		case unix.Access(path, unix.X_OK) != nil:
			refusal = syscall.EACCES
		case c.dir == "" || filepath.IsAbs(path):
			return path, nil
		default:
			here, err := os.Getwd()
			return here + "/" + path, err
		}
	}
	switch {
	case refusal != nil:
		return "", c.explain(refusal)
	case strings.Contains(name, "/"):
		return "", failure(StatusNotFound, "cannot run %s: no such file", name)
	}
	return "", failure(StatusNotFound, "cannot run %s: not found in PATH or the current directory", name)
}

// explain words the failure to run a file that exists.
func (c command) explain(err error) error {
	name := c.args[0]
	switch {
	case strings.HasSuffix(name, ".go"):
		return failure(StatusNotExecutable, "cannot run %s: %v; build it first, or use go run -exec 'gorun -np N' %s", name, err, name)
	case errors.Is(err, syscall.ENOENT):
		return failure(StatusNotFound, "cannot run %s: its interpreter or loader is missing; check its #! line", name)
	case errors.Is(err, syscall.ENOEXEC) && architecture(c.path) != "":
		return failure(StatusNotExecutable, "cannot run %s: it is built for the architecture %s, and this host is %s/%s; set GOOS and GOARCH, and build it again",
			name, architecture(c.path), runtime.GOOS, runtime.GOARCH)
	case errors.Is(err, syscall.ENOEXEC):
		return failure(StatusNotExecutable, "cannot run %s: it is neither a program for this machine nor a script with a #! line", name)
	}
	return failure(StatusNotExecutable, "cannot run %s: %v", name, proc.Advise(err))
}

// architecture returns the system that a Go program is for, or "" if that is this one or unknown.
func architecture(path string) string {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return ""
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] == "" || settings["GOOS"] == runtime.GOOS && settings["GOARCH"] == runtime.GOARCH {
		return ""
	}
	return settings["GOOS"] + "/" + settings["GOARCH"]
}

// setenv returns a copy of env with each NAME=VALUE in place of any other NAME.
func setenv(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		prefix := entry[:strings.IndexByte(entry, '=')+1]
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) })
		env = append(env, entry)
	}
	return env
}
