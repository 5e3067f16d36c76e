//go:build rdma && linux

package verbs

/*
#cgo nocallback post_sends
#include "batch.h"
*/
import "C"

import (
	"unsafe"

	"github.com/gorun-mpi/gorun/transport/uct/internal/qos"
)

// A QueuePair is a reliable-connected queue pair.
type QueuePair struct {
	qp     *C.struct_ibv_qp
	Number uint32

	completions *CompletionQueue
	part, depth int // the room that it takes there
}

// QueuePairConfig shapes a queue pair. Without Receives it can take no message.
type QueuePairConfig struct {
	Completions   *CompletionQueue
	Receives      *ReceiveQueue
	Depth, Inline int
}

// NewQueuePair makes a queue pair, which ignores all packets until Connect.
func (d *Device) NewQueuePair(config QueuePairConfig) (*QueuePair, error) {
	q := config.Completions
	part, err := q.partFor(config.Depth)
	if err != nil {
		return nil, err
	}
	a := C.struct_ibv_qp_init_attr{send_cq: q.parts[part], recv_cq: q.parts[part], qp_type: C.IBV_QPT_RC}
	a.cap.max_send_wr, a.cap.max_send_sge, a.cap.max_inline_data = C.uint32_t(config.Depth), 1, C.uint32_t(config.Inline)
	if config.Receives != nil {
		a.srq = config.Receives.queue
	} else {
		a.cap.max_recv_wr, a.cap.max_recv_sge = 1, 1
	}
	qp, cause := C.ibv_create_qp(d.domain, &a) //nolint:gocritic // cgo's own comparison
	if qp == nil {
		return nil, failure("ibv_create_qp", cause)
	}
	q.room[part] -= config.Depth
	return &QueuePair{qp, uint32(qp.qp_num), q, part, config.Depth}, nil
}

// A Path is all that two queue pairs must agree on, as seen from one.
type Path struct {
	Port, GIDIndex uint8
	// Global adds the routing header, which has the GIDs.
	Global bool
	GID    [16]byte
	LID    uint16
	MTU    MTU
	Marks  qos.Marks
	// Timeout is the wait for an acknowledgement, as the n in 4.096 µs × 2ⁿ.
	Timeout uint8
	Reads   uint8
	Rights  Rights

	RemoteQP                      uint32
	LocalSequence, RemoteSequence uint32
}

// Connect makes the queue pair ready to receive and to send.
func (p *QueuePair) Connect(path Path) error {
	const (
		retries    = 6  // Soft-RoCE takes 7 to mean for ever
		forEver    = 7  // for a receiver that has no buffer
		retryDelay = 12 // 0.64 ms, at such a receiver's request
	)
	a := C.struct_ibv_qp_attr{
		port_num: C.uint8_t(path.Port), qp_access_flags: C.uint(path.Rights),
		path_mtu: uint32(path.MTU), dest_qp_num: C.uint32_t(path.RemoteQP),
		rq_psn: C.uint32_t(path.RemoteSequence), sq_psn: C.uint32_t(path.LocalSequence),
		max_dest_rd_atomic: C.uint8_t(path.Reads), max_rd_atomic: C.uint8_t(path.Reads),
		min_rnr_timer: retryDelay, timeout: C.uint8_t(path.Timeout), retry_cnt: retries, rnr_retry: forEver,
	}
	a.ah_attr.port_num, a.ah_attr.dlid, a.ah_attr.sl = C.uint8_t(path.Port), C.uint16_t(path.LID), C.uint8_t(path.Marks.ServiceLevel)
	if path.Global {
		a.ah_attr.is_global = 1
		a.ah_attr.grh = C.struct_ibv_global_route{dgid: path.GID, sgid_index: C.uint8_t(path.GIDIndex), hop_limit: 64}
		a.ah_attr.grh.traffic_class = C.uint8_t(path.Marks.TrafficClass)
	}
	for _, step := range []struct {
		state  uint32
		fields C.int
	}{
		{C.IBV_QPS_INIT, C.IBV_QP_PKEY_INDEX | C.IBV_QP_PORT | C.IBV_QP_ACCESS_FLAGS},
		{C.IBV_QPS_RTR, C.IBV_QP_AV | C.IBV_QP_PATH_MTU | C.IBV_QP_DEST_QPN | C.IBV_QP_RQ_PSN | C.IBV_QP_MAX_DEST_RD_ATOMIC | C.IBV_QP_MIN_RNR_TIMER},
		{C.IBV_QPS_RTS, C.IBV_QP_SQ_PSN | C.IBV_QP_MAX_QP_RD_ATOMIC | C.IBV_QP_RETRY_CNT | C.IBV_QP_RNR_RETRY | C.IBV_QP_TIMEOUT},
	} {
		a.qp_state = step.state
		if err := check("ibv_modify_qp", C.ibv_modify_qp(p.qp, &a, C.IBV_QP_STATE|step.fields)); err != nil {
			return err
		}
	}
	return nil
}

// TrafficClass asks the device for that of a connected queue pair.
func (p *QueuePair) TrafficClass() (uint8, error) {
	var a C.struct_ibv_qp_attr
	err := check("ibv_query_qp", C.ibv_query_qp(p.qp, &a, C.IBV_QP_AV, new(C.struct_ibv_qp_init_attr)))
	return uint8(a.ah_attr.grh.traffic_class), err
}

// A Request is a work request.
type Request struct {
	ID, Address, Remote uint64
	// CompareAdd is what FetchAdd adds, or what CompareAndSwap expects.
	CompareAdd, Swap       uint64
	Length, Key, RemoteKey uint32
	Opcode                 Opcode
	Flags                  Flags
}

// An Opcode is an ibv_wr_opcode.
type Opcode uint32

// The opcodes.
const (
	Send           Opcode = C.IBV_WR_SEND
	Write          Opcode = C.IBV_WR_RDMA_WRITE
	Read           Opcode = C.IBV_WR_RDMA_READ
	FetchAdd       Opcode = C.IBV_WR_ATOMIC_FETCH_AND_ADD
	CompareAndSwap Opcode = C.IBV_WR_ATOMIC_CMP_AND_SWP
)

// Flags are ibv_send_flags.
type Flags uint32

// The flags.
const (
	Signalled Flags = C.IBV_SEND_SIGNALED
	Inline    Flags = C.IBV_SEND_INLINE
	Fenced    Flags = C.IBV_SEND_FENCE
)

// Post posts up to MaxBatch requests. One that is Inline takes its bytes from inline, at once.
func (p *QueuePair) Post(requests []Request, inline []byte) error {
	first, data := (*C.struct_request)(unsafe.Pointer(&requests[0])), unsafe.Pointer(unsafe.SliceData(inline))
	return check("ibv_post_send", C.post_sends(p.qp, first, C.int(len(requests)), data))
}

// Stop moves the queue pair to the error state, in which it gives back its buffers.
func (p *QueuePair) Stop() {
	C.ibv_modify_qp(p.qp, &C.struct_ibv_qp_attr{qp_state: C.IBV_QPS_ERR}, C.IBV_QP_STATE)
}

// Close destroys the queue pair. Completions of its may still be polled.
func (p *QueuePair) Close() {
	C.ibv_destroy_qp(p.qp)
	p.completions.room[p.part] += p.depth
}
