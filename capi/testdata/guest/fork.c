// A rank may fork before MPI_Init and after it. A child that lingers holds up neither MPI_Finalize nor the parent's messages.
// flags:
// flags: -transports tcp
#include "check.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int status_of(pid_t child) {
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    return status;
}

int main(void) {
    int flag;
    MPI_Initialized(&flag);
    pid_t child = fork();
    if (child != 0) // the child is the rank
        return status_of(child) != 0;

    start();
    MPI_Barrier(MPI_COMM_WORLD);
    if ((child = fork()) == 0) {
        MPI_Comm_rank(MPI_COMM_WORLD, &flag);
        exit(40 + flag);
    }
    EQUAL(WEXITSTATUS(status_of(child)), 40 + rank);
    EQUAL(WEXITSTATUS(system("exit 3")), 3);

    int ends[2];
    EQUAL(pipe(ends), 0);
    if ((child = fork()) == 0) {
        close(ends[1]);
        _exit(read(ends[0], &flag, 1));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    close(ends[1]);
    return status_of(child);
}
