// The calls that a message makes. Each takes a batch, since entering C from Go
// costs as much as the work.

#include <infiniband/verbs.h>

enum { max_batch = 32 };

// A request is a work request with one buffer and no pointers, as verbs.Request lays it out.
struct request {
	uint64_t id, address, remote, compare_add, swap;
	uint32_t length, key, remote_key, opcode, flags;
};

// post_sends reads inline data at inline_data.
static inline int post_sends(struct ibv_qp *qp, struct request *requests, int count, void *inline_data) {
	struct ibv_send_wr chain[max_batch], *bad;
	struct ibv_sge buffers[max_batch];
	for (int i = 0; i < count; i++) {
		struct request *r = &requests[i];
		buffers[i] = (struct ibv_sge){r->flags & IBV_SEND_INLINE ? (uintptr_t)inline_data : r->address, r->length, r->key};
		chain[i] = (struct ibv_send_wr){
			.wr_id = r->id, .next = i + 1 < count ? &chain[i + 1] : NULL,
			.sg_list = &buffers[i], .num_sge = r->length > 0, .opcode = r->opcode, .send_flags = r->flags,
		};
		if (r->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || r->opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
			chain[i].wr.atomic.remote_addr = r->remote;
			chain[i].wr.atomic.rkey = r->remote_key;
			chain[i].wr.atomic.compare_add = r->compare_add;
			chain[i].wr.atomic.swap = r->swap;
		} else {
			chain[i].wr.rdma.remote_addr = r->remote;
			chain[i].wr.rdma.rkey = r->remote_key;
		}
	}
	return ibv_post_send(qp, chain, &bad);
}

// post_receives posts buffers of one size, which lie side by side from base on. An id is an index.
static inline int post_receives(struct ibv_srq *srq, uint32_t *ids, int count, uint64_t base, uint32_t size, uint32_t key) {
	struct ibv_recv_wr chain[max_batch], *bad;
	struct ibv_sge buffers[max_batch];
	for (int i = 0; i < count; i++) {
		buffers[i] = (struct ibv_sge){base + (uint64_t)ids[i] * size, size, key};
		chain[i] = (struct ibv_recv_wr){ids[i], i + 1 < count ? &chain[i + 1] : NULL, &buffers[i], 1};
	}
	return ibv_post_srq_recv(srq, chain, &bad);
}

// A completion is laid out as verbs.Completion.
struct completion {
	uint64_t id;
	uint32_t status, length, pair;
};

static inline int poll_completions(struct ibv_cq *cq, struct completion *into) {
	struct ibv_wc found[max_batch];
	int count = ibv_poll_cq(cq, max_batch, found);
	for (int i = 0; i < count; i++)
		into[i] = (struct completion){found[i].wr_id, found[i].status, found[i].byte_len, found[i].qp_num};
	return count;
}
