// An intercommunicator joins world rank 2 with ranks 0, 1 and 3, and can be duplicated, split and merged.
// ranks: 4
#include "check.h"

// greets has each group's first rank tell the other's its rank in the world.
static void greets(MPI_Comm inter, int remote_size, int remote_first) {
    int n, me, got;
    MPI_Status status;
    MPI_Comm_remote_size(inter, &n);
    EQUAL(n, remote_size);
    MPI_Comm_rank(inter, &me);
    if (me == 0) {
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 3, &got, 1, MPI_INT, MPI_ANY_SOURCE, 3, inter, &status);
        EQUAL(got, remote_first);
        EQUAL(status.MPI_SOURCE, 0);
    }
}

int main(void) {
    start();
    int alone = rank == 2, result;
    MPI_Comm local, inter, other;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, alone, rank, &local);
    // The leader of the three is world rank 1, and only leaders need the peer communicator.
    MPI_Intercomm_create(local, !alone, rank == 1 || alone ? MPI_COMM_WORLD : MPI_COMM_NULL, alone ? 1 : 2, 9, &inter);
    MPI_Comm_test_inter(inter, &result);
    CHECK(result);
    greets(inter, alone ? 3 : 1, alone ? 0 : 2);

    MPI_Comm_idup(inter, &other, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_compare(inter, other, &result);
    EQUAL(result, MPI_CONGRUENT);
    greets(other, alone ? 3 : 1, alone ? 0 : 2);
    MPI_Comm_free(&other);

    MPI_Comm_split(inter, rank == 1, -rank, &other);
    if (rank == 1) {
        CHECK(other == MPI_COMM_NULL); // no rank of the other group has its color
    } else {
        greets(other, alone ? 2 : 1, alone ? 3 : 2);
        MPI_Comm_free(&other);
    }

    MPI_Intercomm_merge(inter, !alone, &other);
    MPI_Comm_rank(other, &result);
    EQUAL(result, ((int[]){1, 2, 0, 3})[rank]);
    MPI_Comm_free(&other);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&local);
    return MPI_Finalize();
}
