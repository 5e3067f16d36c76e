// A stall report names the call that waits for a lock, and the rank that holds it.
// on: standard
// flags: -stall 300ms
// status: none
// output: rank 1: MPI_Win_lock.*rank 0.*onesided/stall\.c:18
#include "check.h"

int main(void) {
    int word;
    MPI_Win win;
    start();
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    return MPI_Finalize();
}
