// The last rank to finalize may still probe, test and cancel, and its threads may send to each other.
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static void *later(void *request) {
    usleep(on_gorun() ? 1200000 : 1000); // longer than a Go program's wildcard waits for its own rank
    MPI_Send(&size, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Cancel(request);
    return NULL;
}

int main(void) {
    start_threads();
    if (rank > 0)
        return MPI_Finalize();
    MPI_Request r[2], copy;
    MPI_Status status;
    pthread_t thread;
    int never[2], got, flag, index;
    MPI_Irecv(&never[0], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &r[0]);
    copy = r[0];
    pthread_create(&thread, NULL, later, &copy);
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&r[0], &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag && got == size);
    pthread_join(thread, NULL);

    MPI_Iprobe(1, 0, MPI_COMM_WORLD, &flag, &status);
    CHECK(!flag);
    MPI_Irecv(&never[1], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &r[1]);
    MPI_Testany(2, r, &index, &flag, &status);
    CHECK(!flag);
    MPI_Cancel(&r[1]);
    MPI_Wait(&r[1], &status);
    return MPI_Finalize();
}
