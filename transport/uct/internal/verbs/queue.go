//go:build rdma && linux

package verbs

/*
#cgo nocallback poll_completions
#cgo nocallback post_receives
#include "batch.h"

// arm takes the events that have come, and asks each of the queues for another.
static int arm(struct ibv_comp_channel *channel, struct ibv_cq **queues, int count) {
	struct ibv_cq *which;
	void *unused;
	while (ibv_get_cq_event(channel, &which, &unused) == 0)
		ibv_ack_cq_events(which, 1);
	int failed = 0;
	for (int i = 0; i < count && !failed; i++)
		failed = ibv_req_notify_cq(queues[i], 0);
	return failed;
}
*/
import "C"

import (
	"slices"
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
//
// An overflow would end all its queue pairs, so each has room for its whole send queue. Some providers,
// such as hns and qedr, cannot resize an ibv_cq. So the queue grows by parts, and a queue pair keeps to one.
type CompletionQueue struct {
	device  *Device
	channel *C.struct_ibv_comp_channel
	parts   []*C.struct_ibv_cq
	room    []int // by part: the entries that are left for further queue pairs
	shared  int
	turn    int // the part that was polled last
	found   [MaxBatch]Completion
}

// NewCompletionQueue makes a queue that begins with room for size completions. Of those,
// shared are kept for what no open send queue accounts for, such as receives.
func (d *Device) NewCompletionQueue(size, shared int) (*CompletionQueue, error) {
	channel, cause := C.ibv_create_comp_channel(d.context)
	if channel == nil {
		return nil, failure("ibv_create_comp_channel", cause)
	}
	_ = syscall.SetNonblock(int(channel.fd), true) // the descriptor is new, so this cannot fail
	q := &CompletionQueue{device: d, channel: channel, shared: shared}
	if err := q.addPart(size); err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func (q *CompletionQueue) addPart(size int) error {
	part, cause := C.ibv_create_cq(q.device.context, C.int(size), nil, q.channel, 0)
	if part == nil {
		return failure("ibv_create_cq", cause)
	}
	q.parts, q.room = append(q.parts, part), append(q.room, size-q.shared)
	return nil
}

// partFor returns a part with room for a send queue of this depth.
func (q *CompletionQueue) partFor(depth int) (int, error) {
	if part := slices.IndexFunc(q.room, func(room int) bool { return room >= depth }); part >= 0 {
		return part, nil
	}
	// Each part costs a poll, so it is four times the last, if the device and the limit on locked memory allow.
	// Providers add an entry, and then round up to a power of two.
	least := q.shared + depth
	size := max(least, min(4*int(q.parts[len(q.parts)-1].cqe)+3, q.device.maxCompletions))
	err := q.addPart(size)
	for ; err != nil && size/2 >= least; size /= 2 {
		err = q.addPart(size / 2)
	}
	return len(q.parts) - 1, err
}

// Parts returns within how many calls Poll serves every part.
func (q *CompletionQueue) Parts() int { return len(q.parts) }

// Poll returns a batch of completions, which is valid until the next call. It is empty only if every part is.
func (q *CompletionQueue) Poll() []Completion {
	for range q.parts {
		if q.turn++; q.turn >= len(q.parts) {
			q.turn = 0
		}
		if count := C.poll_completions(q.parts[q.turn], (*C.struct_completion)(unsafe.Pointer(&q.found))); count > 0 {
			return q.found[:count]
		}
	}
	return nil // a broken queue is told by Device.Fault
}

// Arm makes the descriptor readable at the next completion. Those that are there already do not count.
func (q *CompletionQueue) Arm() error {
	return check("ibv_req_notify_cq", C.arm(q.channel, &q.parts[0], C.int(len(q.parts))))
}

// Descriptor returns the channel's.
func (q *CompletionQueue) Descriptor() int { return int(q.channel.fd) }

// Close follows the Close of its queue pairs.
func (q *CompletionQueue) Close() {
	for _, part := range q.parts {
		C.ibv_destroy_cq(part)
	}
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
