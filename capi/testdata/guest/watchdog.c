// A signal handler may end the job while its thread waits in a call.
// on: standard mpich-abi
// status: 7
// output: rank 0 aborted with status 7
#include "check.h"

#include <signal.h>
#include <unistd.h>

static void give_up(int number) {
    (void)number;
    MPI_Abort(MPI_COMM_WORLD, 7);
}

int main(void) {
    start();
    signal(SIGALRM, give_up);
    if (rank == 0)
        ualarm(50000, 0);
    return MPI_Recv(&size, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
