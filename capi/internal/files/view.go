package files

import (
	"cmp"
	"hash/crc32"
	"io"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/capi/internal/types"
	"github.com/gorun-mpi/gorun/internal/core/mpiio"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// SetView implements MPI_File_set_view.
func SetView(f *object.File, displacement int, etype, filetype *object.Datatype, datarep string, _ *object.Info) error {
	given := &object.FileView{Etype: etype, Filetype: filetype, Datarep: lookupDatarep(datarep)}
	v, refusal := newView(f, given, datarep)
	switch sequential, current := f.Mode&abi.ModeSequential != 0, displacement == abi.DisplacementCurrent; {
	case sequential != current:
		refusal = object.Errorf(abi.ErrArg, "the displacement must be MPI_DISPLACEMENT_CURRENT if the file was opened with MPI_MODE_SEQUENTIAL, and only then")
	case current:
		v.Displacement = mpiio.Current
	case displacement < 0:
		refusal = object.Errorf(abi.ErrArg, "the displacement is %d", abi.DisplacementValues.Out(displacement))
	default:
		v.Displacement = displacement
	}
	if err := f.Core.SetView(v, int(crc32.ChecksumIEEE([]byte(datarep))), refuse(refusal)); err != nil {
		return classify(f.Name, err)
	}
	f.View.Store(given)
	return nil
}

// newView checks the types, and lays them out as they are in the file.
func newView(f *object.File, given *object.FileView, datarep string) (v mpiio.View, err error) {
	if given.Datarep == nil {
		return v, object.Errorf(abi.ErrUnsupportedDatarep, "there is no data representation %q; use native, internal, external32 or a registered one", datarep)
	}
	if !given.Etype.Committed() || !given.Filetype.Committed() {
		return v, object.Errorf(abi.ErrType, "the etype and the filetype must be committed; call MPI_Type_commit first")
	}
	etype, etypeErr := inFile(given.Datarep, given.Etype)
	filetype, err := inFile(given.Datarep, given.Filetype)
	if err = cmp.Or(etypeErr, err); err != nil {
		return v, err
	}
	v = mpiio.View{Unit: max(etype.Size(), 1), Filetype: filetype, External: given.Datarep == external32}
	switch {
	case filetype.Size() == 0:
		return v, nil
	case etype.Size() == 0 || filetype.Size()%etype.Size() != 0:
		return v, object.Errorf(abi.ErrArg, "the filetype has %d bytes, which is no whole number of etypes of %d", filetype.Size(), etype.Size())
	case filetype.Extent() <= 0:
		return v, object.Errorf(abi.ErrIO, "the filetype's extent is %d, so it cannot tile the file", filetype.Extent())
	default:
		return v, cmp.Or(checkDisplacements(f, "etype", etype), checkDisplacements(f, "filetype", filetype))
	}
}

func checkDisplacements(f *object.File, name string, m *typemap.Type) error {
	low, _ := m.TrueBounds()
	switch order := m.Order(); {
	case low < 0:
		return object.Errorf(abi.ErrIO, "the %s has the negative displacement %d", name, low)
	case order == typemap.Unordered:
		return object.Errorf(abi.ErrIO, "the %s's displacements decrease", name)
	case order == typemap.Overlapping && f.Mode&abi.ModeRdonly == 0:
		return object.Errorf(abi.ErrIO, "the %s's blocks overlap, which they may only with MPI_MODE_RDONLY", name)
	default:
		return nil
	}
}

// GetView implements MPI_File_get_view.
func GetView(f *object.File) (displacement int, etype, filetype *object.Datatype, datarep string) {
	v := f.View.Load()
	return f.Core.View().Displacement, types.Copy(v.Etype), types.Copy(v.Filetype), v.Datarep.Name
}

// GetTypeExtent implements MPI_File_get_type_extent.
func GetTypeExtent(f *object.File, t *object.Datatype) (int, error) {
	m, err := inFile(f.View.Load().Datarep, t)
	if err != nil {
		return 0, err
	}
	return m.Extent(), nil
}

// GetByteOffset implements MPI_File_get_byte_offset.
func GetByteOffset(f *object.File, offset int) (int, error) {
	address, err := f.Core.View().Address(offset)
	return address, classify(f.Name, err)
}

// originOf checks a seek, and returns package io's name for its origin.
func originOf(f *object.File, whence int) (int, error) {
	origin, known := map[int]int{abi.SeekSet: io.SeekStart, abi.SeekCur: io.SeekCurrent, abi.SeekEnd: io.SeekEnd}[whence]
	if !known {
		return 0, object.Errorf(abi.ErrArg, "whence is none of MPI_SEEK_SET, MPI_SEEK_CUR and MPI_SEEK_END")
	}
	return origin, checkSeekable(f)
}

// Seek implements MPI_File_seek.
func Seek(f *object.File, offset, whence int) error {
	origin, err := originOf(f, whence)
	if err == nil {
		err = f.Core.SeekIndividual(offset, origin)
	}
	return classify(f.Name, err)
}

// SeekShared implements MPI_File_seek_shared.
func SeekShared(f *object.File, offset, whence int) error {
	origin, refusal := originOf(f, whence)
	return classify(f.Name, f.Core.SeekShared(offset, origin, refuse(refusal)))
}

// GetPosition implements MPI_File_get_position.
func GetPosition(f *object.File) (int, error) {
	return f.Core.Position(), classify(f.Name, checkSeekable(f))
}

// GetPositionShared implements MPI_File_get_position_shared.
func GetPositionShared(f *object.File) (int, error) {
	offset, err := f.Core.SharedPosition()
	return offset, classify(f.Name, cmp.Or(checkSeekable(f), err))
}
