// Every reduction combines in the order of the ranks, with a datatype that has gaps or none.
// ranks: 1 4
#include "forms.h"

enum { ITEMS = 6, ROOM = 4 * ITEMS };

static int stride;
static MPI_Datatype type;
static MPI_Op op;
static int send[ROOM], recv[ROOM], want[ROOM];

// An item is a number and 10 to the power of its digits. The operation writes one after the other, so it does not commute.
static void append(void *in, void *inout, int *count, MPI_Datatype *datatype) {
    CHECK(*datatype == type);
    for (int i = 0; i < *count; i++) {
        int *a = (int *)in + 2 * i * stride, *b = (int *)inout + 2 * i * stride;
        b[0] += a[0] * b[stride], b[stride] *= a[stride];
    }
}

// put stores count items of the result over the ranks from first up to end, beginning with item number at.
static void put(int *buffer, int at, int count, int first, int end) {
    for (int i = 0; i < count; i++) {
        int *item = buffer + 2 * i * stride;
        item[0] = 0, item[stride] = 1;
        for (int r = first; r < end; r++)
            item[0] = 10 * item[0] + (r + at + i) % 10, item[stride] *= 10;
    }
}

// operand returns the send buffer.
static void *operand(int in_place) {
    for (int i = 0; i < ROOM; i++)
        send[i] = recv[i] = want[i] = GAP;
    put(in_place ? recv : send, 0, ITEMS, rank, rank + 1);
    return in_place ? MPI_IN_PLACE : send;
}

static void verify(const char *name, int at, int count, int first, int end) {
    put(want, at, count, first, end);
    for (int i = 0; i < 2 * count * stride; i++)
        if (recv[i] != want[i])
            FAIL("%s, form %d, stride %d: int %d is %d, but should be %d", name, form, stride, i, recv[i], want[i]);
}

// everywhere gets the result over the ranks from first up to end.
static void everywhere(MPI_Comm comm, int first, int end, int in_place) {
    int me, ranks, counts[MOST] = {0};
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &ranks);
    CALL(Allreduce, Iallreduce, operand(in_place), recv, ITEMS, type, op, comm);
    verify("Allreduce", 0, ITEMS, first, end);

    if (stride > 1 && !on_gorun()) // MPICH 5.0 writes beyond its own buffer in what follows, if the datatype has gaps
        return;
    int each = ITEMS / ranks;
    CALL(Reduce_scatter_block, Ireduce_scatter_block, operand(in_place), recv, each, type, op, comm);
    verify("Reduce_scatter_block", me * each, each, first, end);

    counts[0] = 1, counts[ranks - 1] += ITEMS - 1;
    CALL(Reduce_scatter, Ireduce_scatter, operand(in_place), recv, counts, type, op, comm);
    verify("Reduce_scatter", me > 0, counts[me], first, end);
}

static void within(int in_place) {
    int root = size / 2;
    everywhere(MPI_COMM_WORLD, 0, size, in_place);
    CALL(Reduce, Ireduce, operand(in_place && rank == root), rank == root ? recv : NULL, ITEMS, type, op, root, MPI_COMM_WORLD);
    verify("Reduce", 0, rank == root ? ITEMS : 0, 0, size);
    CALL(Scan, Iscan, operand(in_place), recv, ITEMS, type, op, MPI_COMM_WORLD);
    verify("Scan", 0, ITEMS, 0, rank + 1);
    CALL(Exscan, Iexscan, operand(in_place), recv, ITEMS, type, op, MPI_COMM_WORLD);
    verify("Exscan", 0, rank > 0 || in_place ? ITEMS : 0, 0, rank > 0 ? rank : 1);
}

static void across(MPI_Comm comm) {
    everywhere(comm, rank == 0, rank == 0 ? size : 1, 0);
    CALL(Reduce, Ireduce, operand(0), recv, ITEMS, type, op, rank == 0 ? MPI_ROOT : 0, comm);
    verify("Reduce", 0, rank == 0 ? ITEMS : 0, 1, size);
    CALL(Reduce, Ireduce, operand(0), recv, ITEMS, type, op, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, comm);
    verify("Reduce", 0, rank == 2 ? ITEMS : 0, 0, 1);
}

// A predefined pair has padding, and so is packed.
static void location(void) {
    struct {
        double value;
        int index;
    } mine[2] = {{rank, rank}, {-rank, rank}}, best[2];
    CALL(Allreduce, Iallreduce, mine, best, 2, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    CHECK(best[0].value == size - 1 && best[0].index == size - 1 && best[1].value == 0 && best[1].index == 0);
}

int main(void) {
    start();
    MPI_Op_create(append, 0, &op);
    MPI_Comm between = size > 1 ? halves() : MPI_COMM_NULL;
    for (stride = 1; stride <= 2; stride++) {
        type = spaced(2, stride);
        for (form = 0; form < FORMS; form++) {
            within(0);
            within(1);
            location();
            if (size > 1)
                across(between);
        }
        MPI_Type_free(&type);
    }
    if (size > 1)
        MPI_Comm_free(&between);
    MPI_Op_free(&op);
    return MPI_Finalize();
}
