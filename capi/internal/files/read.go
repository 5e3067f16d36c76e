package files

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// ReadAt implements MPI_File_read_at.
func ReadAt(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return readAt.on(f, offset, buf, count, t).do(status)
}

// IreadAt implements MPI_File_iread_at.
func IreadAt(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return readAt.on(f, offset, buf, count, t).start()
}

// ReadAtAll implements MPI_File_read_at_all.
func ReadAtAll(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return readAtAll.on(f, offset, buf, count, t).do(status)
}

// IreadAtAll implements MPI_File_iread_at_all.
func IreadAtAll(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return readAtAll.on(f, offset, buf, count, t).start()
}

// ReadAtAllBegin implements MPI_File_read_at_all_begin.
func ReadAtAllBegin(call *abi.Call, f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) error {
	return readAtAll.on(f, offset, buf, count, t).begin(call)
}

// Read implements MPI_File_read.
func Read(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return read.on(f, 0, buf, count, t).do(status)
}

// Iread implements MPI_File_iread.
func Iread(f *object.File, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return read.on(f, 0, buf, count, t).start()
}

// ReadAll implements MPI_File_read_all.
func ReadAll(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return readAll.on(f, 0, buf, count, t).do(status)
}

// IreadAll implements MPI_File_iread_all.
func IreadAll(f *object.File, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return readAll.on(f, 0, buf, count, t).start()
}

// ReadAllBegin implements MPI_File_read_all_begin.
func ReadAllBegin(call *abi.Call, f *object.File, buf abi.Address, count int, t *object.Datatype) error {
	return readAll.on(f, 0, buf, count, t).begin(call)
}

// ReadShared implements MPI_File_read_shared.
func ReadShared(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return readShared.on(f, 0, buf, count, t).do(status)
}

// IreadShared implements MPI_File_iread_shared.
func IreadShared(f *object.File, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return readShared.on(f, 0, buf, count, t).start()
}

// ReadOrdered implements MPI_File_read_ordered.
func ReadOrdered(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return readOrdered.on(f, 0, buf, count, t).do(status)
}

// ReadOrderedBegin implements MPI_File_read_ordered_begin.
func ReadOrderedBegin(call *abi.Call, f *object.File, buf abi.Address, count int, t *object.Datatype) error {
	return readOrdered.on(f, 0, buf, count, t).begin(call)
}
