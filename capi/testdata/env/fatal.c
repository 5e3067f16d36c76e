// The default handler ends the job, and says what was wrong and where, after what the program had printed.
// on: standard mpich-abi
// status: 1
// output: so far
// output: rank 1 failed: MPI_Send: there is no rank 9; the communicator has ranks 0 to 1 \(MPI_ERR_RANK\), at .*/fatal\.c:12
#include "check.h"

int main(void) {
    start();
    if (rank == 1) {
        printf("so far");
        MPI_Send(&rank, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
