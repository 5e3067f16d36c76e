// A stall report names the C calls, with their files and lines.
// on: standard mpich-abi
// flags: -stall 300ms
// status: none
// output: rank 0: MPI_Recv from rank 1, tag 4, at env/stall\.c:13
// output: rank 1: MPI_Barrier.*, at env/stall\.c:15
#include "check.h"

int main(void) {
    start();
    int value;
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 1, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
