// Blocks reach their places, and nothing else is written, though each rank describes them by a datatype of its own.
// ranks: 1 3
#include "forms.h"

enum { ROOM = 64 };

static MPI_Comm comm;
static int me, peers, inter, stride;
static MPI_Datatype type;
static int send[ROOM], recv[ROOM], want[ROOM];

// A block has 2 ints, unless the form lets their number vary. Those blocks lie backwards, with gaps.
static int varies;
static int length(int from, int to) { return varies ? (from + 2 * to + 1) % 3 : 2; }
static int place(int index) { return varies ? 3 * (peers - 1 - index) : 2 * index; }

static void put(int *buffer, int at, int from, int to) {
    for (int i = 0; i < length(from, to); i++)
        buffer[(at + i) * stride] = 100 * from + 10 * to + i;
}

static void reset(void) {
    for (int i = 0; i < ROOM; i++)
        send[i] = recv[i] = want[i] = GAP;
}

static void verify(const char *name) {
    for (int i = 0; i < ROOM; i++)
        if (recv[i] != want[i])
            FAIL("%s, form %d, varies %d, inter %d: int %d is %d, but should be %d", name, form, varies, inter, i, recv[i], want[i]);
}

// root is this rank's argument, and is_root and is_leaf say what part it has. Blocks are labelled with 0 for the root.
static void rooted(int root, int is_root, int is_leaf, int in_place) {
    int counts[MOST], displs[MOST];
    in_place = in_place && is_root;

    reset();
    if (is_root)
        put(recv, 0, 0, 0);
    if (is_root || is_leaf)
        put(want, 0, 0, 0);
    CALL(Bcast, Ibcast, recv, length(0, 0), type, root, comm);
    verify("Bcast");

    reset();
    put(in_place ? recv : send, in_place ? place(me) : 0, me, 0);
    for (int i = 0; is_root && i < peers; i++)
        put(want, displs[i] = place(i), i, 0), counts[i] = length(i, 0);
    void *from = in_place ? MPI_IN_PLACE : send;
    if (varies)
        CALL(Gatherv, Igatherv, from, length(me, 0), type, recv, counts, displs, type, root, comm);
    else
        CALL(Gather, Igather, from, 2, type, recv, 2, type, root, comm);
    verify("Gather");

    reset();
    for (int i = 0; is_root && i < peers; i++)
        put(send, place(i), 0, i), counts[i] = length(0, i);
    if (is_leaf && !in_place)
        put(want, 0, 0, me);
    void *to = in_place ? MPI_IN_PLACE : recv;
    if (varies)
        CALL(Scatterv, Iscatterv, send, counts, displs, type, to, length(0, me), type, root, comm);
    else
        CALL(Scatter, Iscatter, send, 2, type, to, 2, type, root, comm);
    verify("Scatter");
}

static void allgather(int in_place) {
    int counts[MOST], displs[MOST];
    reset();
    put(in_place ? recv : send, in_place ? place(me) : 0, me, 0);
    for (int i = 0; i < peers; i++)
        put(want, displs[i] = place(i), i, 0), counts[i] = length(i, 0);
    void *from = in_place ? MPI_IN_PLACE : send;
    if (varies)
        CALL(Allgatherv, Iallgatherv, from, length(me, 0), type, recv, counts, displs, type, comm);
    else
        CALL(Allgather, Iallgather, from, 2, type, recv, 2, type, comm);
    verify("Allgather");
}

static void alltoall(int in_place, int typed) {
    int out[MOST], in[MOST], displs[MOST];
    MPI_Datatype types[MOST];
    reset();
    for (int i = 0; i < peers; i++) {
        // In place, a block must be as long as the one that it replaces. Labels that differ by 3 give the same length.
        int to = in_place ? 3 * i : i, label = in_place ? 3 * me : me;
        put(in_place ? recv : send, place(i), label, to), out[i] = length(label, to);
        put(want, place(i), to, label), in[i] = length(to, label);
        displs[i] = place(i) * (typed ? stride * (int)sizeof(int) : 1), types[i] = type;
    }
    void *from = in_place ? MPI_IN_PLACE : send;
    if (typed)
        CALL(Alltoallw, Ialltoallw, from, out, displs, types, recv, in, displs, types, comm);
    else if (varies)
        CALL(Alltoallv, Ialltoallv, from, out, displs, type, recv, in, displs, type, comm);
    else
        CALL(Alltoall, Ialltoall, from, 2, type, recv, 2, type, comm);
    verify("Alltoall");
}

static void unrooted(int in_place) {
    allgather(in_place);
    alltoall(in_place, 0);
    if (varies)
        alltoall(in_place, 1);
}

// The root sends from absolute addresses, and the others receive packed bytes.
static void bottom_to_packed(void) {
    int number = 5, position = 0, bytes = sizeof(int) + sizeof(double);
    static double real = 2.5;
    char packed[16];
    MPI_Aint addresses[2];
    MPI_Datatype both;
    MPI_Get_address(&number, &addresses[0]);
    MPI_Get_address(&real, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &both);
    MPI_Type_commit(&both);
    if (rank == 0) {
        CALL(Bcast, Ibcast, MPI_BOTTOM, 1, both, 0, MPI_COMM_WORLD);
    } else {
        number = 0, real = 0;
        CALL(Bcast, Ibcast, packed, bytes, MPI_PACKED, 0, MPI_COMM_WORLD);
        MPI_Unpack(packed, bytes, &position, &number, 1, MPI_INT, MPI_COMM_WORLD);
        MPI_Unpack(packed, bytes, &position, &real, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    }
    CHECK(number == 5 && real == 2.5);
    MPI_Type_free(&both);
}

int main(void) {
    start();
    stride = 1 + rank % 2, type = spaced(1, stride);
    MPI_Comm between = size > 1 ? halves() : MPI_COMM_NULL;
    for (form = 0; form < FORMS; form++) {
        bottom_to_packed();
        for (varies = 0; varies < 2; varies++) {
            comm = MPI_COMM_WORLD, me = rank, peers = size, inter = 0;
            for (int in_place = 0; in_place < 2; in_place++) {
                int root = (varies + form) % size;
                rooted(root, rank == root, 1, in_place);
                unrooted(in_place);
            }
            if (size == 1)
                continue;
            comm = between, inter = 1;
            MPI_Comm_rank(comm, &me);
            MPI_Comm_remote_size(comm, &peers);
            rooted(rank == 0 ? MPI_ROOT : 0, rank == 0, rank > 0, 0);
            rooted(rank == 0 ? size - 2 : rank == size - 1 ? MPI_ROOT : MPI_PROC_NULL, rank == size - 1, rank == 0, 0);
            unrooted(0);
            CALL(Barrier, Ibarrier, comm);
        }
    }
    if (size > 1)
        MPI_Comm_free(&between);
    MPI_Type_free(&type);
    return MPI_Finalize();
}
