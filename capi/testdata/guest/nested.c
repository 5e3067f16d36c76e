// Any other call from a handler that has interrupted one is refused.
// on: standard
// status: 1
// output: a signal handler has called MPI
#include "check.h"

#include <signal.h>
#include <unistd.h>

static void synchronize(int number) {
    (void)number;
    MPI_Barrier(MPI_COMM_SELF);
}

int main(void) {
    start();
    signal(SIGALRM, synchronize);
    ualarm(20000, 20000);
    return MPI_Recv(&size, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
