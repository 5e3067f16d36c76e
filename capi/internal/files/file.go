// Package files implements MPI's chapter on I/O. The mechanisms are in internal/core/mpiio.
package files

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core/mpiio"
)

func init() {
	object.At(object.Draining, func() error {
		for _, f := range object.Files.All() {
			f.Core.Drain()
		}
		return nil
	})
}

// prefixes are those by which ROMIO lets a name choose its driver, for the file systems that can be mounted.
var prefixes = []string{"ufs", "nfs", "xfs", "lustre", "gpfs", "panfs", "pvfs2", "daos", "ime", "quobyte"}

// splitName leaves any other colon in the path.
func splitName(name string) (prefix, path string) {
	prefix, path, found := strings.Cut(name, ":")
	if prefix = strings.ToLower(prefix); found && slices.Contains(prefixes, prefix) {
		return prefix, path
	}
	return "", name
}

// flagsOf returns the system's flags for an access mode.
func flagsOf(mode int) (flags int, err error) {
	const (
		access   = abi.ModeRdonly | abi.ModeWronly | abi.ModeRdwr
		creation = abi.ModeCreate | abi.ModeExcl
		known    = access | creation | abi.ModeAppend | abi.ModeDeleteOnClose | abi.ModeSequential | abi.ModeUniqueOpen
	)
	flags, ok := map[int]int{abi.ModeRdonly: os.O_RDONLY, abi.ModeWronly: os.O_WRONLY, abi.ModeRdwr: os.O_RDWR}[mode&access]
	switch {
	case mode&^known != 0:
		return 0, object.Errorf(abi.ErrAmode, "the access mode has bits that are no mode of a file")
	case !ok:
		return 0, object.Errorf(abi.ErrAmode, "the access mode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR")
	case mode&abi.ModeRdonly != 0 && mode&creation != 0:
		return 0, object.Errorf(abi.ErrAmode, "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL")
	case mode&abi.ModeRdwr != 0 && mode&abi.ModeSequential != 0:
		return 0, object.Errorf(abi.ErrAmode, "MPI_MODE_RDWR cannot go with MPI_MODE_SEQUENTIAL")
	case mode&creation == creation:
		return flags | os.O_CREATE | os.O_EXCL, nil
	case mode&abi.ModeCreate != 0:
		return flags | os.O_CREATE, nil
	default:
		return flags, nil
	}
}

// permissionsIn returns those that a new file is to have, before the umask.
func permissionsIn(info *object.Info) fs.FileMode {
	value, _ := info.Get("file_perm")
	if bits, err := strconv.ParseUint(value, 8, 9); err == nil {
		return fs.FileMode(bits)
	}
	return 0o666
}

// Open implements MPI_File_open.
func Open(c *object.Comm, name string, mode int, info *object.Info) (*object.File, error) {
	if err := c.RefuseInter(); err != nil {
		return nil, err
	}
	prefix, path := splitName(name)
	flags, refusal := flagsOf(mode)
	if path == "" {
		refusal = cmp.Or(refusal, object.Errorf(abi.ErrBadFile, "the file's name is empty"))
	}
	inner, err := mpiio.Open(c.Core, mpiio.Config{
		Path: path, Flag: flags, Perm: permissionsIn(info), Mode: mode,
		Append: mode&abi.ModeAppend != 0, DeleteOnClose: mode&abi.ModeDeleteOnClose != 0,
		OneHost: object.World.Core.OnOneHost() || mode&abi.ModeUniqueOpen != 0 && c.Core.OnOneHost(), NFS: prefix == "nfs",
	}, refuse(refusal))
	if err != nil {
		return nil, classify(name, err)
	}
	f := &object.File{Core: inner, Name: name, Mode: mode}
	bytes := object.Datatypes.Lookup(abi.TypeByte)
	f.View.Store(&object.FileView{Etype: bytes, Filetype: bytes, Datarep: native})
	f.InheritErrhandler(object.NullFile)
	f.Handle = object.Files.Add(f)
	return f, nil
}

// Close implements MPI_File_close. The file is gone even if that fails.
func Close(handle *abi.Handle) error {
	f, err := object.Files.Get(*handle)
	if err != nil {
		return err
	}
	err = f.Core.Close()
	object.Files.Remove(f.Handle)
	*handle = abi.FileNull
	if err != nil {
		return object.On(f, classify(f.Name, err))
	}
	f.SetErrhandler(nil)
	return nil
}

// Delete implements MPI_File_delete.
func Delete(name string, _ *object.Info) error {
	_, path := splitName(name)
	return classify(name, unix.Unlink(path)) // os.Remove would take a directory too
}

// checkResize returns what is wrong with a new size.
func checkResize(f *object.File, size int) error {
	if size < 0 {
		return object.Errorf(abi.ErrArg, "the size is %d", size)
	}
	return cmp.Or(checkWritable(f), checkSeekable(f))
}

// SetSize implements MPI_File_set_size.
func SetSize(f *object.File, size int) error {
	return classify(f.Name, f.Core.SetSize(size, refuse(checkResize(f, size))))
}

// Preallocate implements MPI_File_preallocate.
func Preallocate(f *object.File, size int) error {
	return classify(f.Name, f.Core.Preallocate(size, refuse(checkResize(f, size))))
}

// GetSize implements MPI_File_get_size.
func GetSize(f *object.File) (int, error) {
	size, err := f.Core.Size()
	return size, classify(f.Name, err)
}

// GetGroup implements MPI_File_get_group.
func GetGroup(f *object.File) *object.Group { return object.GroupOf(f.Core.Comm()) }

// GetAmode implements MPI_File_get_amode.
func GetAmode(f *object.File) int { return f.Mode }

// SetInfo implements MPI_File_set_info. No hint changes a file that is open.
func SetInfo(_ *object.File, _ *object.Info) {}

// GetInfo implements MPI_File_get_info.
func GetInfo(f *object.File) *object.Info {
	info := object.NewInfo()
	if len(f.Name) < abi.MaxInfoVal.Value() {
		info.Set("filename", f.Name)
	}
	info.Set("collective_buffering", "true")
	info.Set("cb_buffer_size", strconv.Itoa(mpiio.TileSize))
	info.Set("cb_nodes", strconv.Itoa(f.Core.Comm().Size()))
	info.Set("mpi_memory_alloc_kinds", "mpi,system")
	return info.Publish()
}

// SetAtomicity implements MPI_File_set_atomicity.
func SetAtomicity(f *object.File, atomic bool) error {
	return classify(f.Name, f.Core.SetAtomic(atomic))
}

// GetAtomicity implements MPI_File_get_atomicity.
func GetAtomicity(f *object.File) bool { return f.Core.Atomic() }

// Sync implements MPI_File_sync.
func Sync(f *object.File) error { return classify(f.Name, f.Core.Sync()) }
