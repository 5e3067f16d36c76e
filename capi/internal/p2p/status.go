package p2p

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

func setResult(status abi.Status, r object.Result) {
	if status.Set(r.Source, r.Tag, r.Bytes); r.Cancelled {
		status.SetCancelled(true)
	}
}

// TestCancelled implements MPI_Test_cancelled.
func TestCancelled(status abi.Status) bool { return status.Cancelled() }

// StatusSetCancelled implements MPI_Status_set_cancelled.
func StatusSetCancelled(status abi.Status, cancelled bool) { status.SetCancelled(cancelled) }

// StatusGetSource implements MPI_Status_get_source.
func StatusGetSource(status abi.Status) int { return status.Source() }

// StatusGetTag implements MPI_Status_get_tag.
func StatusGetTag(status abi.Status) int { return status.Tag() }

// StatusGetError implements MPI_Status_get_error.
func StatusGetError(status abi.Status) int { return status.Code() }

// StatusSetSource implements MPI_Status_set_source.
func StatusSetSource(status abi.Status, source int) { status.SetSource(source) }

// StatusSetTag implements MPI_Status_set_tag.
func StatusSetTag(status abi.Status, tag int) { status.SetTag(tag) }

// StatusSetError implements MPI_Status_set_error.
func StatusSetError(status abi.Status, code int) { status.SetCode(code) }
