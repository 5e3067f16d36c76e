//go:build rdma && linux

// Package verbs is the part of libibverbs that the transport uses, in Go's terms.
// It makes no decisions, and holds all of the transport's cgo and unsafe.
package verbs

/*
#cgo LDFLAGS: -libverbs
#include <infiniband/verbs.h>

// In the header these two are macros.
static int query_port(struct ibv_context *c, uint8_t port, struct ibv_port_attr *a) { return ibv_query_port(c, port, a); }
static int query_gid(struct ibv_context *c, uint32_t port, uint32_t index, struct ibv_gid_entry *e) { return ibv_query_gid_ex(c, port, index, e, 0); }
*/
import "C"

import (
	"fmt"
	"syscall"
	"unsafe"
)

// A Port is an active port of an InfiniBand or RoCE device.
type Port struct {
	Device   string
	Number   uint8
	Ethernet bool
	// Global says that every packet needs a routing header, as on Ethernet and on a virtual function.
	Global bool
	LID    uint16
	MTU    MTU
	// Width and Speed are in the encoding of ibv_query_port.
	Width, Speed uint8
	MaxMessage   int
	GIDs         []GID
}

// A GID is one of a port's addresses.
type GID struct {
	Raw    [16]byte
	Index  uint8
	RoCEv2 bool
	// Interface is the index of its network interface, or 0.
	Interface int
}

// An MTU is a packet size, from 1 for 256 bytes to 5 for 4096.
type MTU uint8

// Bytes returns the size.
func (m MTU) Bytes() int { return 128 << m }

// eachDevice visits the devices that connect without a manager, which iWARP cannot.
func eachDevice(visit func(name string, device *C.struct_ibv_device)) {
	var count C.int
	list := C.ibv_get_device_list(&count)
	if list == nil { // the kernel has no RDMA
		return
	}
	defer C.ibv_free_device_list(list)
	for _, device := range unsafe.Slice(list, count) {
		if device.transport_type == C.IBV_TRANSPORT_IB {
			visit(C.GoString(C.ibv_get_device_name(device)), device)
		}
	}
}

// Ports lists the active ports. The error is about a device that could not be opened, if any.
func Ports() (ports []Port, err error) {
	eachDevice(func(name string, device *C.struct_ibv_device) {
		context, cause := C.ibv_open_device(device)
		if context == nil {
			err = failure("opening "+name, cause)
			return
		}
		defer C.ibv_close_device(context)
		var attributes C.struct_ibv_device_attr
		if C.ibv_query_device(context, &attributes) != 0 {
			return
		}
		for n := range attributes.phys_port_cnt {
			if port, active := queryPort(context, n+1); active {
				port.Device = name
				ports = append(ports, port)
			}
		}
	})
	return ports, err
}

func queryPort(context *C.struct_ibv_context, number C.uint8_t) (port Port, active bool) {
	var a C.struct_ibv_port_attr
	if C.query_port(context, number, &a) != 0 || a.state != C.IBV_PORT_ACTIVE {
		return port, false
	}
	port = Port{
		Number: uint8(number), Ethernet: a.link_layer == C.IBV_LINK_LAYER_ETHERNET, LID: uint16(a.lid), MTU: MTU(a.active_mtu),
		Width: uint8(a.active_width), Speed: uint8(a.active_speed), MaxMessage: int(a.max_msg_sz),
	}
	port.Global = port.Ethernet || a.flags&C.IBV_QPF_GRH_REQUIRED != 0
	for index := range min(a.gid_tbl_len, 256) { // an address handle has 8 bits for the index
		var entry C.struct_ibv_gid_entry
		if C.query_gid(context, C.uint32_t(number), C.uint32_t(index), &entry) == 0 {
			port.GIDs = append(port.GIDs, GID{
				Raw: entry.gid, Index: uint8(index),
				RoCEv2: entry.gid_type == C.IBV_GID_TYPE_ROCE_V2, Interface: int(entry.ndev_ifindex),
			})
		}
	}
	return port, true
}

// failure words the errno of a call that returned no object.
func failure(call string, errno error) error {
	if errno == nil {
		errno = syscall.EINVAL
	}
	return fmt.Errorf("%s: %w", call, errno)
}

// check words the result of a call that returns an errno. Some providers negate it.
func check(call string, result C.int) error {
	if result == 0 {
		return nil
	}
	return failure(call, syscall.Errno(max(result, -result)))
}
