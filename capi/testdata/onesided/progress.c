// A target that makes no call at all is still served, here through sockets.
// on: standard
// flags: -transports tcp
#include <sched.h>

#include "check.h"

int main(void) {
    static volatile int flag;
    int one = 1, old;
    MPI_Win win;
    start();
    MPI_Win_create((void *)&flag, sizeof flag, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (rank == 0) {
        while (flag != 2)
            sched_yield();
    }
    for (int i = 0; rank == 1 && i < 2; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Fetch_and_op(&one, &old, MPI_INT, 0, 0, MPI_SUM, win);
        MPI_Win_unlock(0, win);
        EQUAL(old, i);
    }
    MPI_Win_free(&win);
    return MPI_Finalize();
}
