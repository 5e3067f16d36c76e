//go:build rdma && linux

package verbs

/*
#include <infiniband/verbs.h>

static struct ibv_mr *register_memory(struct ibv_pd *pd, uintptr_t start, size_t size, uint64_t address, unsigned rights) {
	return ibv_reg_mr_iova2(pd, (void *)start, size, address, rights);
}
*/
import "C"

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"unsafe"
)

// A Device is an open device, with one protection domain.
type Device struct {
	context *C.struct_ibv_context
	domain  *C.struct_ibv_pd

	maxCompletions int // in one ibv_cq

	// HasAtomics says that the device has atomic operations, and GlobalAtomics that they exclude the processors' too.
	HasAtomics, GlobalAtomics bool
	// MaxReads is how many reads and atomics a queue pair may have under way, in either role.
	MaxReads int
}

// Open opens the device that has this name.
func Open(name string) (*Device, error) {
	d, cause := new(Device), error(syscall.ENODEV)
	eachDevice(func(found string, device *C.struct_ibv_device) {
		if found == name {
			d.context, cause = C.ibv_open_device(device)
		}
	})
	if d.context == nil {
		return nil, failure("opening "+name, cause)
	}
	var a C.struct_ibv_device_attr
	err := check("ibv_query_device", C.ibv_query_device(d.context, &a))
	if err == nil {
		err = syscall.SetNonblock(int(d.context.async_fd), true)
	}
	if err == nil {
		if d.domain, cause = C.ibv_alloc_pd(d.context); d.domain == nil {
			err = failure("ibv_alloc_pd", cause)
		}
	}
	if err != nil {
		C.ibv_close_device(d.context)
		return nil, err
	}
	d.HasAtomics, d.GlobalAtomics = a.atomic_cap != C.IBV_ATOMIC_NONE, a.atomic_cap == C.IBV_ATOMIC_GLOB
	d.MaxReads = int(min(a.max_qp_rd_atom, a.max_qp_init_rd_atom))
	d.maxCompletions = int(a.max_cqe)
	return d, nil
}

// Close follows the Close of all that was made on the device.
func (d *Device) Close() {
	C.ibv_dealloc_pd(d.domain)
	C.ibv_close_device(d.context)
}

// Fault takes the device's asynchronous events, and returns one that no queue pair can survive.
func (d *Device) Fault() (err error) {
	var event C.struct_ibv_async_event
	for C.ibv_get_async_event(d.context, &event) == 0 {
		switch event.event_type {
		case C.IBV_EVENT_DEVICE_FATAL, C.IBV_EVENT_CQ_ERR, C.IBV_EVENT_SRQ_ERR:
			err = fmt.Errorf("the device reports %s", C.GoString(C.ibv_event_type_str(event.event_type)))
		}
		C.ibv_ack_async_event(&event)
	}
	return err
}

// Rights say what may be done to memory, beyond reading it locally.
type Rights uint32

// The rights.
const (
	LocalWrite   Rights = C.IBV_ACCESS_LOCAL_WRITE
	RemoteRead   Rights = C.IBV_ACCESS_REMOTE_READ
	RemoteWrite  Rights = C.IBV_ACCESS_REMOTE_WRITE
	RemoteAtomic Rights = C.IBV_ACCESS_REMOTE_ATOMIC
)

// A Region is registered memory.
type Region struct {
	region *C.struct_ibv_mr
	pinner runtime.Pinner
	// Address is where the memory starts, in work requests.
	Address             uint64
	LocalKey, RemoteKey uint32
}

// Register pins a non-empty buffer, for the kernel and for the garbage collector.
func (d *Device) Register(buffer []byte, rights Rights) (*Region, error) {
	return d.register(buffer, rights, 0)
}

// RegisterAtRandomAddress is Register at a random Address: a device soon reuses a key, and a stale
// one must not fit the memory that now has it. Such memory must take no message, because
// mlx5's library copies a short one out of its completion, to the Address as if it were true.
func (d *Device) RegisterAtRandomAddress(buffer []byte, rights Rights) (*Region, error) {
	const withinPage = 1<<30 - 1 // the address must keep these bits, for the largest page
	return d.register(buffer, rights, rand.Uint64N(1<<56)&^withinPage)
}

func (d *Device) register(buffer []byte, rights Rights, mask uint64) (*Region, error) {
	r := new(Region)
	r.pinner.Pin(&buffer[0])
	start := uintptr(unsafe.Pointer(&buffer[0]))
	r.Address = uint64(start) ^ mask
	region, cause := C.register_memory(d.domain, C.uintptr_t(start), C.size_t(len(buffer)), C.uint64_t(r.Address), C.unsigned(rights))
	if region == nil {
		r.pinner.Unpin()
		return nil, failure("ibv_reg_mr", cause)
	}
	r.region, r.LocalKey, r.RemoteKey = region, uint32(region.lkey), uint32(region.rkey)
	return r, nil
}

// Close returns once the device can no longer touch the memory.
func (r *Region) Close() {
	C.ibv_dereg_mr(r.region) // it fails only with a window bound, or a device that is gone
	r.pinner.Unpin()
}
