package env

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// ErrorClass implements MPI_Error_class. What is no code has the class MPI_ERR_UNKNOWN, since a callback may have returned anything.
func ErrorClass(code int) int {
	if class, known := object.ClassOfCode(code); known {
		return class
	}
	return abi.ErrUnknown
}

// ErrorString implements MPI_Error_string.
func ErrorString(code int) string { return object.Describe(code) }

// AddErrorClass implements MPI_Add_error_class.
func AddErrorClass() int { return object.AddErrorCode(abi.Undefined) }

// AddErrorCode implements MPI_Add_error_code.
func AddErrorCode(class int) (int, error) {
	if own, known := object.ClassOfCode(class); !known || own != class {
		return 0, object.Errorf(abi.ErrArg, "%d is no error class", abi.ErrorValues.Out(class))
	}
	return object.AddErrorCode(class), nil
}

// AddErrorString implements MPI_Add_error_string.
func AddErrorString(code int, text string) error { return object.SetErrorString(code, text) }

// RemoveErrorClass implements MPI_Remove_error_class.
func RemoveErrorClass(class int) error { return object.RemoveErrorCode(class, true) }

// RemoveErrorCode implements MPI_Remove_error_code.
func RemoveErrorCode(code int) error { return object.RemoveErrorCode(code, false) }

// RemoveErrorString implements MPI_Remove_error_string.
func RemoveErrorString(code int) error { return object.RemoveErrorString(code) }
