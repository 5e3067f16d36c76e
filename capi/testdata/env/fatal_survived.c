// Under -survive, the default handler makes its rank a dead one, which the others may outlive.
// on: standard
// ranks: 3
// flags: -survive
// output: rank 1 .*MPI_Send: there is no rank 9
// output: (?s)outlived.*outlived
#include "check.h"

int main(void) {
    start();
    if (rank == 1)
        MPI_Send(&rank, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
    return_errors();
    FAILS(MPI_Recv(&size, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    EQUAL(MPI_Finalize(), MPI_SUCCESS);
    puts("outlived");
    return 0;
}
