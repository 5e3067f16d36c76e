//go:build rdma && linux

package verbs

/*
#cgo nocallback poll_completions
#cgo nocallback post_receives
#include "batch.h"

// arm takes the events that have come, and asks for another.
static int arm(struct ibv_cq *cq) {
	struct ibv_cq *which;
	void *unused;
	while (ibv_get_cq_event(cq->channel, &which, &unused) == 0)
		ibv_ack_cq_events(which, 1);
	return ibv_req_notify_cq(cq, 0);
}
*/
import "C"

import (
	"syscall"
	"unsafe"
)

// MaxBatch is the most that one call posts or polls.
const MaxBatch = C.max_batch

// A Completion is the outcome of a work request. If it failed, Length means nothing.
type Completion struct {
	ID     uint64
	Status Status
	Length uint32
	QP     uint32
}

// A Status is an ibv_wc_status.
type Status uint32

// The statuses that the transport tells apart.
const (
	Success         Status = C.IBV_WC_SUCCESS
	NoAnswer        Status = C.IBV_WC_RETRY_EXC_ERR
	LocalProtection Status = C.IBV_WC_LOC_PROT_ERR
	RemoteAccess    Status = C.IBV_WC_REM_ACCESS_ERR
	RemoteInvalid   Status = C.IBV_WC_REM_INV_REQ_ERR
)

func (s Status) String() string { return C.GoString(C.ibv_wc_status_str(uint32(s))) }

// A CompletionQueue has a channel of its own, which never blocks.
type CompletionQueue struct {
	queue   *C.struct_ibv_cq
	channel *C.struct_ibv_comp_channel
	found   [MaxBatch]Completion
}

// NewCompletionQueue makes a queue with room for size completions.
func (d *Device) NewCompletionQueue(size int) (*CompletionQueue, error) {
	channel, cause := C.ibv_create_comp_channel(d.context)
	if channel == nil {
		return nil, failure("ibv_create_comp_channel", cause)
	}
	_ = syscall.SetNonblock(int(channel.fd), true) // the descriptor is new, so this cannot fail
	queue, cause := C.ibv_create_cq(d.context, C.int(size), nil, channel, 0)
	if queue == nil {
		C.ibv_destroy_comp_channel(channel)
		return nil, failure("ibv_create_cq", cause)
	}
	return &CompletionQueue{queue: queue, channel: channel}, nil
}

// Reserve grows the queue, if need be, to hold size completions.
func (q *CompletionQueue) Reserve(size int) error {
	if size <= int(q.queue.cqe) || C.ibv_resize_cq(q.queue, C.int(2*size)) == 0 {
		return nil
	}
	return check("ibv_resize_cq", C.ibv_resize_cq(q.queue, C.int(size)))
}

// Poll returns a batch of completions, which is valid until the next call.
func (q *CompletionQueue) Poll() []Completion {
	count := C.poll_completions(q.queue, (*C.struct_completion)(unsafe.Pointer(&q.found)))
	return q.found[:max(0, count)] // a broken queue is told by Device.Fault
}

// Arm makes the descriptor readable at the next completion. Those that are there already do not count.
func (q *CompletionQueue) Arm() error { return check("ibv_req_notify_cq", C.arm(q.queue)) }

// Descriptor returns the channel's.
func (q *CompletionQueue) Descriptor() int { return int(q.channel.fd) }

// Close follows the Close of its queue pairs.
func (q *CompletionQueue) Close() {
	C.ibv_destroy_cq(q.queue)
	C.ibv_destroy_comp_channel(q.channel)
}

// A ReceiveQueue is a shared receive queue.
type ReceiveQueue struct{ queue *C.struct_ibv_srq }

// NewReceiveQueue makes a queue with room for size buffers.
func (d *Device) NewReceiveQueue(size int) (*ReceiveQueue, error) {
	attributes := C.struct_ibv_srq_init_attr{attr: C.struct_ibv_srq_attr{max_wr: C.uint32_t(size), max_sge: 1}}
	queue, cause := C.ibv_create_srq(d.domain, &attributes) //nolint:gocritic // cgo's own comparison
	if queue == nil {
		return nil, failure("ibv_create_srq", cause)
	}
	return &ReceiveQueue{queue}, nil
}

// Post posts up to MaxBatch of the buffers of size bytes that region is cut into. A completion's ID is the index.
func (q *ReceiveQueue) Post(region *Region, size int, indexes []uint32) error {
	return check("ibv_post_srq_recv", C.post_receives(q.queue, (*C.uint32_t)(&indexes[0]), C.int(len(indexes)),
		C.uint64_t(region.Address), C.uint32_t(size), C.uint32_t(region.LocalKey)))
}

// Close follows the Close of its queue pairs.
func (q *ReceiveQueue) Close() { C.ibv_destroy_srq(q.queue) }
