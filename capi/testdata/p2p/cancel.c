// A send that has not matched can be cancelled, also once its receiver is in MPI_Finalize. MPICH cancels no sends.
// on: standard mpich-abi
#include "check.h"

static char data[1 << 20];

static void cancel(MPI_Request *request) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
}

int main(void) {
    start();
    return_errors();
    MPI_Request r[3];
    int found;
    // Programs take a send that is still pending after MPI_Cancel for one that they must receive.
    MPI_Issend(data, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, &r[0]);
    MPI_Cancel(&r[0]);
    MPI_Test(&r[0], &found, MPI_STATUS_IGNORE);
    CHECK(found);
    if (rank == 1) {
        MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
        return MPI_Finalize();
    }
    MPI_Isend(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &r[0]);
    MPI_Issend(data, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &r[1]);
    MPI_Issend(data, 1, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &r[2]);
    MPI_Barrier(MPI_COMM_WORLD);
    cancel(&r[0]);
    cancel(&r[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    FAILS(MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_OTHER); // it is in MPI_Finalize now
    cancel(&r[2]);
    return MPI_Finalize();
}
