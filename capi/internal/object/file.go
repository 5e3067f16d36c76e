package object

import (
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core/mpiio"
)

// A File is one that the ranks of a communicator have opened.
type File struct {
	Handle abi.Handle
	Core   *mpiio.File
	Handling

	// Name and Mode are as the program gave them.
	Name string
	Mode int
	View atomic.Pointer[FileView]

	// Split is the split collective access that has begun, if there is one.
	Split struct {
		sync.Mutex
		// Name is that of the call that ends it.
		Name string
		End  func() (bytes int, err error)
	}
}

// A FileView is what the program has made a view from.
type FileView struct {
	Etype, Filetype *Datatype
	Datarep         *Datarep
}

// A Datarep is a representation of data in files. All but its name is zero if it is predefined.
type Datarep struct {
	Name        string
	Read, Write abi.ConversionFunction
	Extent      abi.ExtentFunction
	Extra       abi.Address
}

// Files holds the open files.
var Files = newTable[File](&abi.FileKind, abi.ErrFile)

// NullFile holds the error handler of MPI_FILE_NULL, which new files inherit, and which gets the errors of no open file.
var NullFile = &File{Handle: abi.FileNull}

func (f *File) identity() (*abi.Kind, abi.Handle) { return &abi.FileKind, f.Handle }
