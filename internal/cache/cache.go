// Package cache keeps the programs that gorun has copied to a host, by content:
//
//	~/.cache/gorun/DIGEST/NAME
//
// If the home folder cannot be written, the cache is /tmp/gorun-UID. A folder
// that is a link, or another user's, is never used. The script of package
// remote follows the same rules for gorun's own executable.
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
	"strconv"
	"syscall"
	"time"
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
	return []string{
		cmp.Or(os.Getenv("XDG_CACHE_HOME"), os.Getenv("HOME")+"/.cache") + "/gorun",
		cmp.Or(os.Getenv("TMPDIR"), "/tmp") + "/gorun-" + strconv.Itoa(os.Geteuid()),
	}
}

func isOurs(folder string) bool {
	info, err := os.Lstat(folder)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// Find returns the path of f's copy, or "" if there is none.
func (f File) Find() string {
	for _, folder := range folders() {
		if path := filepath.Join(folder, f.Digest, f.Name); isOurs(folder) && f.IsAt(path) {
			_ = os.Chtimes(filepath.Dir(path), time.Time{}, time.Now()) // at worst, it is copied again
			return path
		}
	}
	return ""
}

// Store saves what fill writes as f's copy. Hosts that share a home folder may
// do so at once: the copy appears whole, or not at all.
func (f File) Store(fill func(io.Writer) error) (path string, err error) {
	file, err := f.create()
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	hash := sha256.New()
	if err := errors.Join(fill(io.MultiWriter(file, hash)), file.Chmod(0o700), file.Close()); err != nil {
		return "", err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.Digest {
		return "", errors.New("it changed while it was being copied")
	}
	path = filepath.Join(filepath.Dir(file.Name()), f.Name)
	return path, os.Rename(file.Name(), path)
}

func (f File) create() (file *os.File, err error) {
	for _, folder := range folders() {
		entry := filepath.Join(folder, f.Digest)
		if os.MkdirAll(folder, 0o700) != nil || !isOurs(folder) || os.Chmod(folder, 0o700) != nil {
			continue
		}
		prune(folder)
		if os.MkdirAll(entry, 0o700) != nil {
			continue
		}
		if file, err = os.CreateTemp(entry, ".part"); err == nil {
			return file, nil
		}
	}
	return nil, fmt.Errorf("none of %q is a folder of this user's that can be written", folders())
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
