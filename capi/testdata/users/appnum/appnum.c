// Each rank prints its MPI_APPNUM, or -1 if that is not set.
#include "check.h"

int main(void) {
    start();
    int *number, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &found);
    printf("%d: %d\n", rank, found ? *number : -1);
    return MPI_Finalize();
}
