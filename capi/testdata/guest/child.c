// A forked child that calls MPI is told why it cannot, and its exit handlers leave the rank alone.
// on: standard
// output: MPI cannot be called in a child that was forked
#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

static void finalize(void) { MPI_Finalize(); }

int main(void) {
    start();
    atexit(finalize);
    for (int calls = 0; calls < 2; calls++) {
        if (fork() == 0)
            exit(calls ? MPI_Barrier(MPI_COMM_WORLD) : 0);
        int status;
        wait(&status);
        EQUAL(WEXITSTATUS(status), calls);
    }
    return MPI_Barrier(MPI_COMM_WORLD);
}
