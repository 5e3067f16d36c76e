package launcher

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// writeFile writes the profile or the trace.
func (s *supervisor) writeFile(name string, write func(io.Writer) error) error {
	if shared := s.output.writerFor(name); shared != nil { // opening it anew would wipe the ranks' output
		return write(shared)
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 256<<10)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	return errors.Join(err, file.Close())
}

// checkFiles says whether the profile and the trace can be written, and changes neither.
func (j Job) checkFiles() error {
	if j.Profile != "" && j.Trace != "" && isSameName(j.Profile, j.Trace) {
		return fmt.Errorf("-profile and -trace both name %s; give each its own file", j.Trace)
	}
	for _, f := range [...]struct{ flag, name string }{{"-profile", j.Profile}, {"-trace", j.Trace}} {
		if f.name == "" {
			continue
		}
		if err := checkWritable(f.name); err != nil {
			return fmt.Errorf("%s: cannot write %s: %w", f.flag, f.name, withoutPath(err))
		}
	}
	return nil
}

func isSameName(a, b string) bool {
	if infoA, err := os.Stat(a); err == nil {
		infoB, err := os.Stat(b)
		return err == nil && infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}

func checkWritable(name string) error {
	if info, err := os.Stat(name); err == nil {
		if info.IsDir() {
			return syscall.EISDIR
		}
		return unix.Access(name, unix.W_OK)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	made, err := filepath.EvalSymlinks(name) // name may be a link to a file yet to come
	return errors.Join(err, file.Close(), os.Remove(made))
}

func withoutPath(err error) error {
	if inPath := new(fs.PathError); errors.As(err, &inPath) {
		return inPath.Err
	}
	return err
}
