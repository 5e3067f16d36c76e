package object

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core/onesided"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// A Win is a window.
type Win struct {
	Handle abi.Handle
	Core   *onesided.Window
	// World takes its ranks to those of MPI_COMM_WORLD.
	World rankmap.Map
	// These are the predefined attributes, which never change. Flavor is abi.WinFlavorCreate or the like, and the model is always unified.
	Base               abi.Address
	Size, Unit, Flavor int
	Handling

	Info       *Info
	Name       string
	Attributes Attributes
}

// Wins holds the windows.
var Wins = newTable[Win](&abi.WinKind, abi.ErrWin)

func (w *Win) identity() (*abi.Kind, abi.Handle) { return &abi.WinKind, w.Handle }
