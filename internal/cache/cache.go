// Package cache keeps the programs that gorun has copied to a host, by content:
//
//	~/.cache/gorun/DIGEST/NAME
//
// If the home folder cannot hold a program or run it, the cache is gorun-UID in
// TMPDIR, or else in /tmp. A folder that is a link, or another user's, is never
// used. The script of package remote follows the same rules for gorun's own executable.
package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxAge is how long an entry is kept after its last use.
const maxAge = 14 * 24 * time.Hour

// A File names some content.
type File struct {
	Name   string // without its folder
	Digest string // SHA-256, in hex
	Size   int64
}

// Describe reads a file to find its digest.
func Describe(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return File{filepath.Base(path), hex.EncodeToString(hash.Sum(nil)), size}, err
}

// IsAt reports whether path holds f's content.
func (f File) IsAt(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != f.Size {
		return false
	}
	found, err := Describe(path)
	return err == nil && found.Digest == f.Digest
}

func folders() []string {
	private := "/gorun-" + strconv.Itoa(os.Geteuid())
	return slices.Compact([]string{
		cmp.Or(os.Getenv("XDG_CACHE_HOME"), os.Getenv("HOME")+"/.cache") + "/gorun",
		cmp.Or(os.Getenv("TMPDIR"), "/tmp") + private,
		"/tmp" + private,
	})
}

// mayRun fails on a noexec file system too.
func mayRun(path string) bool { return unix.Access(path, unix.X_OK) == nil }

func isOurs(folder string) bool {
	info, err := os.Lstat(folder)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// Find returns the path of f's copy, or "" if there is none.
func (f File) Find() string {
	for _, folder := range folders() {
		if path := filepath.Join(folder, f.Digest, f.Name); isOurs(folder) && mayRun(path) && f.IsAt(path) {
			_ = os.Chtimes(filepath.Dir(path), time.Time{}, time.Now()) // at worst, it is copied again
			return path
		}
	}
	return ""
}

// Store saves what fill writes as f's copy, and calls it again for the next folder if one
// proves to be full. No write of fill's fails. Hosts that share a home folder may store
// at once: the copy appears whole, or not at all.
func (f File) Store(fill func(io.Writer) error) (path string, err error) {
	var refusals []string
	for _, folder := range folders() {
		path = filepath.Join(folder, f.Digest, f.Name)
		file, err := create(folder, filepath.Dir(path))
		if err != nil {
			refusals = append(refusals, err.Error())
			continue
		}
		hash, draft := sha256.New(), &drainingWriter{to: file}
		if err = fill(io.MultiWriter(draft, hash)); err == nil && hex.EncodeToString(hash.Sum(nil)) != f.Digest {
			err = errors.New("it changed while it was being copied")
		}
		refusal := cmp.Or(draft.err, file.Close()) // NFS may report a full disk only on closing
		if err == nil && refusal == nil {
			if refusal = os.Rename(file.Name(), path); refusal == nil {
				return path, nil
			}
		}
		if _ = os.Remove(file.Name()); err != nil {
			return "", err
		}
		refusals = append(refusals, refusal.Error())
	}
	return "", fmt.Errorf("no folder can hold and run it: %s", strings.Join(refusals, "; "))
}

// A drainingWriter keeps its first error, and discards all that follows.
type drainingWriter struct {
	to  io.Writer
	err error
}

func (w *drainingWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.to.Write(p)
	}
	return len(p), nil
}

// create makes an executable file with a temporary name, in an entry of folder.
func create(folder, entry string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	if !isOurs(folder) || os.Chmod(folder, 0o700) != nil {
		return nil, fmt.Errorf("%s is not a folder of this user's that can be written", folder)
	}
	prune(folder)
	if err := os.MkdirAll(entry, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(entry, ".part")
	if err == nil && (file.Chmod(0o700) != nil || !mayRun(file.Name())) {
		_, _ = file.Close(), os.Remove(file.Name())
		return nil, fmt.Errorf("programs may not run in %s", folder)
	}
	return file, err
}

func prune(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		digest, _ := hex.DecodeString(entry.Name())
		if info, err := entry.Info(); err == nil && len(digest) == sha256.Size && time.Since(info.ModTime()) > maxAge {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name()))
		}
	}
}
