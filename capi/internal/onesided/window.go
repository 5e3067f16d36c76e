package onesided

import (
	"math"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/onesided"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

var flavors = [...]int{
	onesided.Created: abi.WinFlavorCreate, onesided.Allocated: abi.WinFlavorAllocate,
	onesided.Shared: abi.WinFlavorShared, onesided.Dynamic: abi.WinFlavorDynamic,
}

// WinCreate implements MPI_Win_create.
func WinCreate(base abi.Address, size, unit int, info *object.Info, c *object.Comm) (*object.Win, error) {
	memory, err := memoryAt(base, size)
	if err != nil {
		return nil, err
	}
	return open(onesided.Config{Flavor: onesided.Created, Memory: memory, Size: size, Unit: unit}, base, info, c)
}

// WinCreateDynamic implements MPI_Win_create_dynamic.
func WinCreateDynamic(info *object.Info, c *object.Comm) (*object.Win, error) {
	return open(onesided.Config{Flavor: onesided.Dynamic, Unit: 1}, abi.Bottom, info, c)
}

// WinAllocate implements MPI_Win_allocate.
func WinAllocate(size, unit int, info *object.Info, c *object.Comm) (abi.Address, *object.Win, error) {
	return allocate(onesided.Allocated, size, unit, info, c)
}

// WinAllocateShared implements MPI_Win_allocate_shared.
func WinAllocateShared(size, unit int, info *object.Info, c *object.Comm) (abi.Address, *object.Win, error) {
	return allocate(onesided.Shared, size, unit, info, c)
}

func allocate(flavor onesided.Flavor, size, unit int, info *object.Info, c *object.Comm) (abi.Address, *object.Win, error) {
	if err := checkSize(size); err != nil {
		return 0, nil, err
	}
	scattered, _ := info.Get(scatteredKey)
	w, err := open(onesided.Config{Flavor: flavor, Size: size, Unit: unit, Alignment: alignmentIn(info), Scattered: scattered == "true"}, 0, info, c)
	if err != nil {
		return 0, nil, err
	}
	memory, _ := w.Core.Part(c.Rank())
	w.Base = abi.AddressOf(memory)
	return w.Base, w, nil
}

func checkSize(size int) error {
	if size < 0 {
		return object.Errorf(abi.ErrSize, "the size is %d", size)
	}
	return nil
}

func memoryAt(base abi.Address, size int) ([]byte, error) {
	switch {
	case size <= 0:
		return nil, checkSize(size)
	case !base.Valid():
		return nil, object.Null(abi.ErrArg, "the base")
	case size > core.MaxAlloc || uint(base) > math.MaxUint-uint(size):
		return nil, object.Errorf(abi.ErrSize, "the %d bytes from address %#x on cannot be memory", size, base)
	default:
		return base.Bytes(size), nil
	}
}

func open(config onesided.Config, base abi.Address, info *object.Info, c *object.Comm) (*object.Win, error) {
	if config.Unit <= 0 {
		return nil, object.Errorf(abi.ErrDisp, "the displacement unit is %d", config.Unit)
	}
	if c.IsInter() {
		return nil, object.Errorf(abi.ErrComm, "a window cannot be made on an intercommunicator")
	}
	inner, err := onesided.Open(c.Core, config)
	if err != nil {
		return nil, classify(err)
	}
	world := make([]int, c.Size())
	for rank := range world {
		world[rank] = c.Core.WorldRank(rank)
	}
	w := &object.Win{
		Core: inner, World: rankmap.Of(world), Info: firstHints(config, info),
		Base: base, Size: config.Size, Unit: config.Unit, Flavor: flavors[config.Flavor],
	}
	w.Handle = object.Wins.Add(w)
	return w, nil
}

// WinFree implements MPI_Win_free. After a death or a revocation it fails, but still frees the window.
func WinFree(handle *abi.Handle) error {
	w, err := object.Wins.Get(*handle)
	if err != nil {
		return err
	}
	if err = classify(w.Core.CheckFree()); err == nil {
		err = w.Attributes.DeleteAll(w.Handle)
	}
	if err != nil {
		return object.On(w, err)
	}
	err = w.Core.Free()
	object.Wins.Remove(w.Handle)
	*handle = abi.WinNull
	if err != nil {
		return object.On(w, classify(err))
	}
	w.SetErrhandler(nil)
	return nil
}

// WinSharedQuery implements MPI_Win_shared_query. A part that this rank cannot map has size 0.
func WinSharedQuery(w *object.Win, rank int) (size, unit int, base abi.Address, err error) {
	exists, err := checkRank(w, rank)
	switch {
	case err != nil:
		return 0, 0, 0, err
	case w.Flavor == abi.WinFlavorDynamic:
		return 0, 0, 0, object.Errorf(abi.ErrRmaFlavor, "the window is dynamic")
	case !exists:
		rank = w.Core.FirstPart()
	}
	memory, unit := w.Core.Part(rank)
	return len(memory), unit, abi.AddressOf(memory), nil
}

// WinAttach implements MPI_Win_attach.
func WinAttach(w *object.Win, base abi.Address, size int) error {
	memory, err := memoryAt(base, size)
	if err != nil {
		return err
	}
	return classify(w.Core.Attach(int(base), memory))
}

// WinDetach implements MPI_Win_detach.
func WinDetach(w *object.Win, base abi.Address) error { return classify(w.Core.Detach(int(base))) }

// WinGetGroup implements MPI_Win_get_group.
func WinGetGroup(w *object.Win) *object.Group { return object.NewGroup(w.World) }
