package files

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// WriteAt implements MPI_File_write_at.
func WriteAt(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return writeAt.on(f, offset, buf, count, t).do(status)
}

// IwriteAt implements MPI_File_iwrite_at.
func IwriteAt(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return writeAt.on(f, offset, buf, count, t).start()
}

// WriteAtAll implements MPI_File_write_at_all.
func WriteAtAll(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return writeAtAll.on(f, offset, buf, count, t).do(status)
}

// IwriteAtAll implements MPI_File_iwrite_at_all.
func IwriteAtAll(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return writeAtAll.on(f, offset, buf, count, t).start()
}

// WriteAtAllBegin implements MPI_File_write_at_all_begin.
func WriteAtAllBegin(call *abi.Call, f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) error {
	return writeAtAll.on(f, offset, buf, count, t).begin(call)
}

// Write implements MPI_File_write.
func Write(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return write.on(f, 0, buf, count, t).do(status)
}

// Iwrite implements MPI_File_iwrite.
func Iwrite(f *object.File, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return write.on(f, 0, buf, count, t).start()
}

// WriteAll implements MPI_File_write_all.
func WriteAll(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return writeAll.on(f, 0, buf, count, t).do(status)
}

// IwriteAll implements MPI_File_iwrite_all.
func IwriteAll(f *object.File, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return writeAll.on(f, 0, buf, count, t).start()
}

// WriteAllBegin implements MPI_File_write_all_begin.
func WriteAllBegin(call *abi.Call, f *object.File, buf abi.Address, count int, t *object.Datatype) error {
	return writeAll.on(f, 0, buf, count, t).begin(call)
}

// WriteShared implements MPI_File_write_shared.
func WriteShared(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return writeShared.on(f, 0, buf, count, t).do(status)
}

// IwriteShared implements MPI_File_iwrite_shared.
func IwriteShared(f *object.File, buf abi.Address, count int, t *object.Datatype) (*object.Request, error) {
	return writeShared.on(f, 0, buf, count, t).start()
}

// WriteOrdered implements MPI_File_write_ordered.
func WriteOrdered(f *object.File, buf abi.Address, count int, t *object.Datatype, status abi.Status) error {
	return writeOrdered.on(f, 0, buf, count, t).do(status)
}

// WriteOrderedBegin implements MPI_File_write_ordered_begin.
func WriteOrderedBegin(call *abi.Call, f *object.File, buf abi.Address, count int, t *object.Datatype) error {
	return writeOrdered.on(f, 0, buf, count, t).begin(call)
}
