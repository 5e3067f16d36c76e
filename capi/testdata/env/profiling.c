// A program's own MPI_Barrier takes the place of the library's, which it reaches as PMPI_Barrier.
#include "check.h"

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
    barriers++;
    return PMPI_Barrier(comm);
}

int main(void) {
    start();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    EQUAL(barriers, 1);
    return 0;
}
