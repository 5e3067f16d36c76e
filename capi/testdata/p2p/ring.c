// A message goes round the ranks, and wildcards and MPI_PROC_NULL fill the status.
// ranks: 3
#include "check.h"

int main(void) {
    start();
    int token = 7, next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Status status = {.MPI_ERROR = 99};
    if (rank == 0)
        MPI_Send(&token, 1, MPI_INT, next, 5, MPI_COMM_WORLD);
    MPI_Recv_c(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    EQUAL(token, 7 + previous);
    EQUAL(status.MPI_SOURCE, previous);
    EQUAL(status.MPI_TAG, 5);
    EQUAL(status.MPI_ERROR, 99);
    token++;
    MPI_Send(&token, 1, MPI_INT, rank == 0 ? MPI_PROC_NULL : next, 5, MPI_COMM_WORLD);

    MPI_Recv(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
    EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    EQUAL(status.MPI_TAG, MPI_ANY_TAG);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
