// Collectives that do not block go on whatever else the program does, in whatever order.
// ranks: 3
#include "forms.h"

enum { PENDING = 40 };

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    int bytes;
    MPI_Type_size(*type, &bytes); // its handle has been freed
    EQUAL(bytes, sizeof(int));
    for (int i = 0; i < *count; i++)
        ((int *)inout)[2 * i] += ((int *)in)[2 * i];
}

static void waits_backwards_after_freeing(void) {
    int sums[PENDING][4];
    MPI_Request requests[PENDING];
    MPI_Datatype type = spaced(1, 2);
    MPI_Comm comm;
    MPI_Op op;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Op_create(add, 1, &op);
    for (int i = 0; i < PENDING; i++) {
        sums[i][0] = i, sums[i][1] = GAP, sums[i][2] = 1;
        MPI_Iallreduce(MPI_IN_PLACE, sums[i], 2, type, op, comm, &requests[i]);
    }
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    for (int i = PENDING - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK(sums[i][0] == i * size && sums[i][1] == GAP && sums[i][2] == size);
    }
}

// Each rank is in a receive, from any rank with any tag, until the one before it has its result.
static void goes_on_during_a_receive(void) {
    int sum = 1, token = 0;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank > 0)
        MPI_Recv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(sum, size);
    EQUAL(token, rank > 0 ? size : 0);
    if (rank + 1 < size)
        MPI_Send(&sum, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

static void starts_in_different_orders(void) {
    int sum, news[3];
    MPI_Request requests[2];
    MPI_Datatype type = spaced(2, 2);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(news, 1, type, 1, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    for (int round = 0; round < 20; round++) {
        sum = round, news[0] = news[2] = rank == 1 ? round : GAP;
        MPI_Start(&requests[(rank + round) % 2]);
        MPI_Start(&requests[(rank + round + 1) % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(sum == round * size && news[0] == round && news[2] == round);
    }
    MPI_Request_free(&requests[0]); // the other is left to MPI_Finalize
}

int main(void) {
    start();
    waits_backwards_after_freeing();
    goes_on_during_a_receive();
    starts_in_different_orders();
    return MPI_Finalize();
}
