package types

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// GetCount implements MPI_Get_count.
func GetCount(status abi.Status, t *object.Datatype) int {
	switch bytes := status.Bytes(); {
	case bytes == 0:
		return 0
	case t.Size == 0 || bytes%t.Size != 0:
		return abi.Undefined
	default:
		return bytes / t.Size
	}
}

// GetElements implements MPI_Get_elements and MPI_Get_elements_x.
func GetElements(status abi.Status, t *object.Datatype) int {
	if elements, whole := t.Map.ElementsIn(status.Bytes()); whole {
		return elements
	}
	return abi.Undefined
}

// SetElements implements MPI_Status_set_elements and MPI_Status_set_elements_x.
func SetElements(status abi.Status, t *object.Datatype, elements int) error {
	if elements < 0 {
		return object.Errorf(abi.ErrCount, "the count is %d", elements)
	}
	bytes, err := t.Map.BytesOf(elements)
	if err != nil {
		return object.Errorf(abi.ErrCount, "a status cannot count the bytes of %d elements of %v", elements, t)
	}
	status.SetBytes(bytes)
	return nil
}
