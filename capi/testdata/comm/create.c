// Each way to make a communicator gives the right ranks, and a context of its own.
// ranks: 4
#include "check.h"

// is checks a communicator's size and this rank's place, passes a message round it, and frees it.
static void is(MPI_Comm comm, int want_size, int want_rank) {
    int n, me, got;
    MPI_Comm_size(comm, &n);
    MPI_Comm_rank(comm, &me);
    EQUAL(n, want_size);
    EQUAL(me, want_rank);
    MPI_Sendrecv(&me, 1, MPI_INT, (me + 1) % n, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    EQUAL(got, (me + n - 1) % n);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

int main(void) {
    start();
    return_errors();
    MPI_Comm a, b;
    MPI_Request requests[2];
    int result;
    MPI_Comm_dup(MPI_COMM_WORLD, &a);
    MPI_Comm_compare(a, MPI_COMM_WORLD, &result);
    EQUAL(result, MPI_CONGRUENT);
    if (on_gorun())
        FAILS(MPI_Comm_remote_size(a, &result), MPI_ERR_COMM);
    is(a, 4, rank);

    // Rank 0 starts both before the others start either.
    if (rank != 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_idup(MPI_COMM_WORLD, &a, &requests[0]);
    MPI_Comm_idup(MPI_COMM_WORLD, &b, &requests[1]);
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Send(NULL, 0, MPI_INT, other, 1, MPI_COMM_WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    is(b, 4, rank);
    is(a, 4, rank);

    MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 7, -rank, &a);
    if (rank == 1)
        CHECK(a == MPI_COMM_NULL);
    else
        is(a, 3, rank == 0 ? 2 : 3 - rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &a);
    MPI_Comm_compare(a, MPI_COMM_WORLD, &result);
    EQUAL(result, MPI_SIMILAR);
    is(a, 4, 3 - rank);

    MPI_Group world, mine;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){rank % 2 + 2, rank % 2}, &mine);
    MPI_Comm_create(MPI_COMM_WORLD, mine, &a);
    is(a, 2, rank < 2);
    if (rank % 2 == 0) {
        MPI_Comm_create_group(MPI_COMM_WORLD, mine, 5, &a);
        is(a, 2, rank < 2);
    }
    FAILS(MPI_Comm_create(MPI_COMM_SELF, world, &a), MPI_ERR_GROUP);
    a = MPI_COMM_WORLD;
    FAILS(MPI_Comm_free(&a), MPI_ERR_COMM);
    MPI_Group_free(&mine);
    MPI_Group_free(&world);
    return MPI_Finalize();
}
