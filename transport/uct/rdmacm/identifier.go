//go:build rdma && linux

package rdmacm

/*
#cgo LDFLAGS: -lrdmacm -libverbs
#include <stdlib.h>
#include <rdma/rdma_cma.h>
*/
import "C"

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
	"unsafe"

	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/qos"
)

// An identifier is an rdma_cm_id with an event channel of its own. This file holds all the package's cgo.
type identifier struct {
	id      *C.struct_rdma_cm_id
	channel *C.struct_rdma_event_channel
	file    *os.File // a second descriptor of the channel, in Go's netpoller
	// The pair never connects. It reserves a number, by which InfiniBand tells a new connection from a stale one.
	pair  *C.struct_ibv_qp
	queue *C.struct_ibv_cq
}

type eventKind uint32

const (
	addressResolved eventKind = C.RDMA_CM_EVENT_ADDR_RESOLVED
	addressError    eventKind = C.RDMA_CM_EVENT_ADDR_ERROR
	routeResolved   eventKind = C.RDMA_CM_EVENT_ROUTE_RESOLVED
	routeError      eventKind = C.RDMA_CM_EVENT_ROUTE_ERROR
	connectRequest  eventKind = C.RDMA_CM_EVENT_CONNECT_REQUEST
	connectResponse eventKind = C.RDMA_CM_EVENT_CONNECT_RESPONSE
	connectError    eventKind = C.RDMA_CM_EVENT_CONNECT_ERROR
	unreachable     eventKind = C.RDMA_CM_EVENT_UNREACHABLE
	rejected        eventKind = C.RDMA_CM_EVENT_REJECTED
	established     eventKind = C.RDMA_CM_EVENT_ESTABLISHED
	disconnected    eventKind = C.RDMA_CM_EVENT_DISCONNECTED
	deviceRemoved   eventKind = C.RDMA_CM_EVENT_DEVICE_REMOVAL
)

func (k eventKind) String() string { return C.GoString(C.rdma_event_str(uint32(k))) }

type event struct {
	kind eventKind
	// status is a negated errno, or the reason for a rejection.
	status int
	data   []byte
	id     *C.struct_rdma_cm_id
}

func check(call string, result C.int, errno error) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", call, fdlimit.Explain(cmp.Or(errno, error(syscall.EINVAL))))
}

// newIdentifier makes one, or adopts that of a request, which then outlives its listener.
func newIdentifier(request *event) (*identifier, error) {
	channel, errno := C.rdma_create_event_channel()
	if channel == nil {
		if request != nil {
			C.rdma_destroy_id(request.id)
		}
		return nil, check("rdma_create_event_channel", -1, errno)
	}
	i := &identifier{channel: channel}
	var result C.int
	if request != nil {
		i.id = request.id
		result, errno = C.rdma_migrate_id(i.id, channel)
	} else {
		var id *C.struct_rdma_cm_id
		result, errno = C.rdma_create_id(channel, &id, nil, C.RDMA_PS_TCP) //nolint:gocritic // cgo's own comparison
		i.id = id
	}
	err := check("making an RDMA identifier", result, errno)
	if err == nil {
		err = i.watch()
	}
	if err != nil {
		i.close()
		return nil, err
	}
	return i, nil
}

func (i *identifier) watch() error {
	fd, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(i.channel.fd), syscall.F_DUPFD_CLOEXEC, 0)
	if errno != 0 {
		return check("dup", -1, errno)
	}
	err := syscall.SetNonblock(int(fd), true)
	i.file = os.NewFile(fd, "rdma_cm")
	return err
}

// next waits for an event, or until interrupt.
func (i *identifier) next() (e event, err error) {
	raw, err := i.file.SyscallConn()
	if err != nil {
		return e, err
	}
	waitErr := raw.Read(func(uintptr) bool {
		var got *C.struct_rdma_cm_event
		result, errno := C.rdma_get_cm_event(i.channel, &got) //nolint:gocritic // cgo's own comparison
		if err = check("rdma_get_cm_event", result, errno); err != nil {
			return errno != syscall.EAGAIN //nolint:errorlint // cgo gives a bare errno
		}
		param := (*C.struct_rdma_conn_param)(unsafe.Pointer(&got.param))
		e = event{eventKind(got.event), int(got.status), nil, got.id}
		if param.private_data != nil {
			e.data = C.GoBytes(param.private_data, C.int(param.private_data_len))
		}
		C.rdma_ack_cm_event(got)
		return true
	})
	return e, cmp.Or(waitErr, err)
}

// interrupt ends this and every later call of next.
func (i *identifier) interrupt() { _ = i.file.SetReadDeadline(time.Unix(1, 0)) }

// close makes the kernel disconnect, or reject what is not yet connected.
func (i *identifier) close() {
	if i.pair != nil {
		C.ibv_destroy_qp(i.pair)
	}
	if i.queue != nil {
		C.ibv_destroy_cq(i.queue)
	}
	if i.id != nil {
		C.rdma_destroy_id(i.id)
	}
	if i.file != nil {
		_ = i.file.Close()
	}
	C.rdma_destroy_event_channel(i.channel)
}

// hasDevices also makes librdmacm open every device, which it never closes.
func hasDevices() bool {
	var count C.int
	if list := C.rdma_get_devices(&count); list != nil {
		C.rdma_free_devices(list)
	}
	return count > 0
}

func socketAddress(address netip.AddrPort) *C.struct_sockaddr {
	port := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, address.Port()))
	ip := address.Addr().Unmap()
	if ip.Is4() {
		return (*C.struct_sockaddr)(unsafe.Pointer(&syscall.RawSockaddrInet4{Family: syscall.AF_INET, Port: port, Addr: ip.As4()}))
	}
	raw := &syscall.RawSockaddrInet6{Family: syscall.AF_INET6, Port: port, Addr: ip.As16()}
	if ip.Zone() != "" {
		if zone, err := net.InterfaceByName(ip.Zone()); err == nil {
			raw.Scope_id = uint32(zone.Index)
		}
	}
	return (*C.struct_sockaddr)(unsafe.Pointer(raw))
}

func addrPort(address *C.struct_sockaddr) netip.AddrPort {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(address)), syscall.SizeofSockaddrInet6)
	ip := netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	if address.sa_family == syscall.AF_INET {
		ip = netip.AddrFrom4([4]byte(raw[4:]))
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:]))
}

func (i *identifier) addresses() (local, remote netip.AddrPort) {
	return addrPort(C.rdma_get_local_addr(i.id)), addrPort(C.rdma_get_peer_addr(i.id))
}

// mark gives the handshake the traffic class of the lanes, from which the kernel derives its service level.
// With none, it keeps the default that the host has set for the port.
func (i *identifier) mark() error {
	marks, err := qos.Read(false)
	if err != nil || marks.TrafficClass == 0 {
		return err
	}
	result, errno := C.rdma_set_option(i.id, C.RDMA_OPTION_ID, C.RDMA_OPTION_ID_TOS, unsafe.Pointer(&marks.TrafficClass), 1) //nolint:gocritic // cgo's own comparison
	return check("rdma_set_option", result, errno)
}

// trafficClass returns that of the route, once it is resolved.
func (i *identifier) trafficClass() uint8 { return uint8(i.id.route.path_rec.traffic_class) }

func (i *identifier) listen(address netip.AddrPort) error {
	if err := i.mark(); err != nil {
		return err
	}
	if result, errno := C.rdma_bind_addr(i.id, socketAddress(address)); result != 0 {
		return check("rdma_bind_addr", result, errno)
	}
	result, errno := C.rdma_listen(i.id, 0) // the kernel's largest backlog
	return check("rdma_listen", result, errno)
}

const resolveMilliseconds = 5000

func (i *identifier) resolveAddress(address netip.AddrPort) error {
	result, errno := C.rdma_resolve_addr(i.id, nil, socketAddress(address), resolveMilliseconds)
	return check("rdma_resolve_addr", result, errno)
}

func (i *identifier) resolveRoute() error {
	if err := i.mark(); err != nil {
		return err
	}
	result, errno := C.rdma_resolve_route(i.id, resolveMilliseconds)
	return check("rdma_resolve_route", result, errno)
}

func (i *identifier) reservePair() (errno error) {
	if i.queue, errno = C.ibv_create_cq(i.id.verbs, 1, nil, nil, 0); i.queue == nil {
		return check("ibv_create_cq", -1, errno)
	}
	a := C.struct_ibv_qp_init_attr{send_cq: i.queue, recv_cq: i.queue, qp_type: C.IBV_QPT_RC}
	a.cap.max_send_wr, a.cap.max_recv_wr, a.cap.max_send_sge, a.cap.max_recv_sge = 1, 1, 1, 1
	if i.pair, errno = C.ibv_create_qp(i.id.pd, &a); i.pair == nil { //nolint:gocritic // cgo's own comparison
		return check("ibv_create_qp", -1, errno)
	}
	return nil
}

// connect makes a request, or accepts one.
func (i *identifier) connect(data []byte, accepts bool) error {
	if err := i.reservePair(); err != nil {
		return err
	}
	param := C.struct_rdma_conn_param{private_data: C.CBytes(data), private_data_len: C.uint8_t(len(data)), qp_num: i.pair.qp_num}
	defer C.free(param.private_data)
	if accepts {
		result, errno := C.rdma_accept(i.id, &param) //nolint:gocritic // cgo's own comparison
		return check("rdma_accept", result, errno)
	}
	result, errno := C.rdma_connect(i.id, &param) //nolint:gocritic // cgo's own comparison
	return check("rdma_connect", result, errno)
}

func (i *identifier) establish() error {
	result, errno := C.rdma_establish(i.id)
	return check("rdma_establish", result, errno)
}

// reject fails only if the client has gone.
func (i *identifier) reject(data []byte) {
	C.rdma_reject(i.id, unsafe.Pointer(&data[0]), C.uint8_t(len(data)))
}
