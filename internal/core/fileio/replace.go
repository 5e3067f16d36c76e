package fileio

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/core"
)

// A replacement is a temporary file that is to take the place of another.
type replacement struct {
	File
	target, temporary string
	// created is the temporary file as this rank opened it.
	created fs.FileInfo
	// On rank 0, old is the file to replace or nil, and mode is what the new one is to have.
	old  fs.FileInfo
	mode fs.FileMode
}

// Replace has body write a file of size bytes, which then takes the place of path. It must be the group's last call.
// After an error path is as it was, and no other file is left.
//
// Rank 0 makes a temporary file beside path, under a random name. That the others can open it proves that they share
// its file system. Each syncs and closes it before rank 0 renames it, which is all that NFS needs to show their writes.
func (g *Group) Replace(path string, size int64, body func(*File) error) (err error) {
	r := &replacement{File: File{Group: g}}
	defer func() {
		if _ = r.file.Close(); err != nil && r.temporary != "" {
			_ = os.Remove(r.temporary) // by every rank, since rank 0 may be dead
		}
	}()
	if err := r.open(path, size); err != nil {
		return err
	}
	if err := body(&r.File); err != nil {
		return err
	}
	if err := g.commit(r.close()); err != nil {
		return err
	}
	return r.rename()
}

func (r *replacement) open(path string, size int64) (err error) {
	// All know the name before the file exists, so that any of them can remove it.
	var ownErr error
	r.target, ownErr = Resolve(path)
	name, err := r.Broadcast(0, []byte(temporaryName(r.target)))
	if err != nil {
		return err
	}
	if ownErr == nil {
		r.temporary = filepath.Join(filepath.Dir(r.target), string(name))
	}
	if ownErr == nil && !r.comm.OnOneHost() {
		ownErr = CheckLayout(filepath.Dir(r.target))
	}
	if r.Rank() == 0 && ownErr == nil {
		ownErr = r.do(opening, nil, func() error { return r.create(size) })
	}
	if r.Rank() > 0 && errors.Is(ownErr, fs.ErrNotExist) {
		ownErr = Unshared(path, "does not see the directory that rank 0 does")
	}
	if err := r.Check(ownErr); err != nil {
		return err
	}
	if r.Rank() > 0 {
		ownErr = r.do(opening, nil, func() (err error) {
			r.file, err = os.OpenFile(r.temporary, r.writeFlags(), 0)
			return err
		})
	}
	if errors.Is(ownErr, fs.ErrNotExist) {
		ownErr = Unshared(path, "does not see the file that rank 0 has made")
	} else if ownErr == nil {
		r.created, ownErr = r.file.Stat()
	}
	return r.Check(ownErr)
}

// nfsMagic is the type that Linux's statfs gives for NFS. Tests change it.
var nfsMagic int64 = 0x6969

// OnNFS reports whether a directory is on NFS, or may be.
func OnNFS(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) != nil || int64(stat.Type) == nfsMagic //nolint:unconvert // it is narrower on macOS
}

// writeFlags keeps a rank from writing back its host's stale copy of a neighbour's bytes. Linux's NFS client widens a
// write to the whole of a page that it has cached, unless the file is open with O_DSYNC (see its nfs_can_extend_write).
// O_WRONLY only keeps the write itself from caching the page: any reader on the host, such as a backup, still can.
func (r *replacement) writeFlags() int {
	if OnNFS(filepath.Dir(r.temporary)) {
		return os.O_WRONLY | unix.O_DSYNC
	}
	return os.O_WRONLY
}

// Absolute does not clean a path, since .. after a symbolic link does not undo it.
func Absolute(path string) string {
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return dir + "/" + path
	}
	return path
}

// Resolve returns the file that a write to path would reach, which need not exist.
func Resolve(path string) (string, error) {
	const mostLinks = 40
	path = Absolute(path)
	for range mostLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", fmt.Errorf("its directory: %w", err)
		}
		path = filepath.Join(dir, name)
		link, err := os.Readlink(path)
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, fs.ErrNotExist):
			return path, nil
		case err != nil:
			return "", err
		case filepath.IsAbs(link):
			path = link
		default:
			path = dir + "/" + link
		}
	}
	return "", unix.ELOOP
}

// temporaryName fits a directory entry however long the target's name is.
func temporaryName(target string) string {
	name := filepath.Base(target)
	return "." + strings.ToValidUTF8(name[:min(len(name), 64)], "") + "." + rand.Text() + ".tmp"
}

// create gives the file its whole size at once, so that no rank's write has to extend it.
func (r *replacement) create(size int64) error {
	const private = 0o600
	mode := fs.FileMode(0o666) // less the umask
	switch old, err := os.Stat(r.target); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return checkRegular(old)
	default:
		// A rename would not ask.
		if err := unix.Access(r.target, unix.W_OK); err != nil {
			return fmt.Errorf("it may not be written: %w", err)
		}
		r.old, mode = old, private
	}
	var err error
	if r.file, err = os.OpenFile(r.temporary, r.writeFlags()|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return err
	}
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	if r.mode = info.Mode(); r.mode&private != private { // the other ranks must be able to open it
		_ = r.file.Chmod(r.mode | private)
	}
	r.dirty = true
	return r.file.Truncate(size)
}

// inherit gives the file the old one's owner and permissions, as far as this user and this file system can.
func (r *replacement) inherit() {
	if r.old != nil {
		r.mode = r.old.Mode().Perm()
		owner := r.old.Sys().(*syscall.Stat_t)
		if r.file.Chown(int(owner.Uid), int(owner.Gid)) != nil && r.file.Chown(-1, int(owner.Gid)) != nil {
			r.mode &= 0o707 | r.mode&0o007<<3 // another group gets no more than anybody had
		}
	}
	_ = r.file.Chmod(r.mode)
}

// close returns this rank's own error. NFS may report a full disk only now.
func (r *replacement) close() (err error) {
	if r.Rank() == 0 {
		r.inherit()
	}
	if r.dirty {
		err = r.do(syncing, nil, r.file.Sync)
	}
	if closeErr := r.file.Close(); err == nil {
		err = closeErr
	}
	return err
}

// rename has rank 0 put the file in place. The others learn whether it has, even if it dies.
func (r *replacement) rename() error {
	var ownErr error
	if r.Rank() == 0 {
		ownErr = r.do(renaming, nil, func() error { return os.Rename(r.temporary, r.target) })
	}
	if r.Rank() == 0 && ownErr == nil {
		if ownErr = r.do(persisting, nil, func() error { return syncDirectory(filepath.Dir(r.target)) }); ownErr != nil {
			ownErr = fmt.Errorf("it was replaced, but that may not survive a crash: %w", ownErr)
		}
	}
	if done, err := r.anyRank(r.Rank() == 0 && ownErr == nil); done || err != nil {
		return err
	}
	if failed, err := r.anyRank(ownErr != nil); err != nil {
		return err
	} else if failed {
		return r.Check(ownErr)
	}
	// Rank 0 is dead. Once the temporary file is gone, not even a rename that is under way can change the target.
	_ = os.Remove(r.temporary)
	if done, err := r.anyRank(r.isInPlace() && syncDirectory(filepath.Dir(r.target)) == nil); done || err != nil {
		return err
	}
	return r.comm.Fail(core.RankFailed, r.call, "rank 0 has died")
}

// isInPlace opens the target, since only that makes an NFS client ask its server.
func (r *replacement) isInPlace() bool {
	file, err := os.Open(r.target)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && os.SameFile(info, r.created)
}

// syncDirectory does without where the user may not read the directory, or the file system cannot sync one.
func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err == nil {
		defer dir.Close()
		err = dir.Sync()
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
