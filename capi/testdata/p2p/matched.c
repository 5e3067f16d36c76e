// A matched probe takes its message from all other receives, and the message outlives its communicator.
#include "check.h"

enum { LONG = 100000 };
static int data[2 * LONG];

int main(void) {
    start();
    MPI_Comm comm;
    MPI_Message first, second;
    MPI_Request requests[2];
    MPI_Status status;
    int found, count, last = 7;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);

    MPI_Mprobe(MPI_PROC_NULL, 0, comm, &first, &status);
    CHECK(first == MPI_MESSAGE_NO_PROC);
    MPI_Imrecv(data, 1, MPI_INT, &first, &requests[0]);
    MPI_Wait(&requests[0], &status);
    CHECK(first == MPI_MESSAGE_NULL);
    EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    MPI_Improbe(MPI_ANY_SOURCE, 9, comm, &found, &first, &status);
    CHECK(!found);

    if (rank == 0) {
        for (int i = 0; i < LONG; i++)
            data[i] = i;
        MPI_Isend(data, LONG, MPI_INT, 1, 1, comm, &requests[0]);
        MPI_Isend(data + 5, 3, MPI_INT, 1, 1, comm, &requests[1]);
        MPI_Send(&last, 1, MPI_INT, 1, 1, comm);
        MPI_Comm_free(&comm);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        return MPI_Finalize();
    }
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &first, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    EQUAL(count, LONG);
    do
        MPI_Improbe(0, 1, comm, &found, &second, &status);
    while (!found);
    MPI_Probe(0, 1, comm, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    EQUAL(count, sizeof(int));
    MPI_Recv(&count, 1, MPI_INT, 0, 1, comm, &status);
    EQUAL(count, last);
    MPI_Comm_free(&comm);

    MPI_Mrecv(data, 4, MPI_INT, &second, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(second == MPI_MESSAGE_NULL && count == 3 && data[2] == 7);
    MPI_Datatype even;
    MPI_Type_vector(LONG, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    MPI_Imrecv(data, 1, even, &first, &requests[0]);
    MPI_Type_free(&even);
    MPI_Wait(&requests[0], &status);
    EQUAL(status.MPI_TAG, 1);
    for (int i = 0; i < LONG; i++)
        EQUAL(data[2 * i], i);
    return MPI_Finalize();
}
