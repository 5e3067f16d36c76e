// A stall report says which request a C call waits for, and a rank that polls between naps counts as stalled too.
// on: standard
// flags: -stall 300ms
// status: none
// output: rank 0: MPI_Wait for Irecv from rank 1, tag 4, at env/requests\.c:16
// output: rank 1: MPI_Test for Irecv from rank 0, tag 4, at env/requests\.c:19
#include "check.h"
#include <unistd.h>

int main(void) {
    start();
    int value, done = 0;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 4, MPI_COMM_WORLD, &request);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        for (; !done; usleep(10000))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
