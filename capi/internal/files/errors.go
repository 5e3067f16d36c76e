package files

import (
	"cmp"
	"errors"
	"syscall"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/fileio"
)

var errnoClasses = map[syscall.Errno]int{
	syscall.ENOENT: abi.ErrNoSuchFile, syscall.EEXIST: abi.ErrFileExists,
	syscall.EACCES: abi.ErrAccess, syscall.EPERM: abi.ErrAccess, syscall.EROFS: abi.ErrReadOnly,
	syscall.ENOSPC: abi.ErrNoSpace, syscall.EDQUOT: abi.ErrQuota,
	syscall.EBUSY: abi.ErrFileInUse, syscall.ETXTBSY: abi.ErrFileInUse,
	syscall.ENAMETOOLONG: abi.ErrBadFile, syscall.ENOTDIR: abi.ErrBadFile, syscall.ELOOP: abi.ErrBadFile,
	syscall.EISDIR: abi.ErrBadFile, syscall.ESPIPE: abi.ErrBadFile, syscall.EFAULT: abi.ErrBuffer,
}

// refuse makes an error of this rank's arguments, or nil, the refusal of a call. Any other ranks in it get MPI_ERR_ARG.
func refuse(err error) error {
	if err == nil {
		return nil
	}
	return &core.Error{Class: core.BadArgument, Cause: err.Error(), Err: err}
}

// classify gives an error of package mpiio, or nil, its class and the file's name.
func classify(name string, err error) error {
	if err == nil {
		return nil
	}
	class := object.ClassOf(err)
	if errno, _ := errors.AsType[syscall.Errno](err); class == abi.ErrOther {
		class = cmp.Or(errnoClasses[errno], abi.ErrIO)
	}
	return object.Errorf(class, "%q: %s", name, fileio.Cause(err))
}

func checkWritable(f *object.File) error {
	if f.Mode&abi.ModeRdonly != 0 {
		return object.Errorf(abi.ErrReadOnly, "it was opened with MPI_MODE_RDONLY")
	}
	return nil
}

func checkReadable(f *object.File) error {
	if f.Mode&abi.ModeWronly != 0 {
		return object.Errorf(abi.ErrAccess, "it was opened with MPI_MODE_WRONLY")
	}
	return nil
}

func checkSeekable(f *object.File) error {
	if f.Mode&abi.ModeSequential != 0 {
		return object.Errorf(abi.ErrUnsupportedOperation, "it was opened with MPI_MODE_SEQUENTIAL, which allows only accesses at the shared pointer")
	}
	return nil
}
