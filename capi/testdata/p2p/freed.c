// Freed requests and buffered sends go on after their communicator is freed, and while their rank is in MPI_Finalize.
#include "check.h"
#include <unistd.h>

enum { LONG = 1 << 20 };
static char data[3][LONG], buffer[LONG + 1024];

int main(void) {
    start();
    int many = on_gorun() ? 3000 : 3;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank == 0) {
        memset(data, 5, sizeof data);
        MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Bsend(data[0], LONG, MPI_CHAR, 1, 0, comm);
        for (int i = 0; i < many; i++) { // these use up the receiver's credit
            MPI_Isend(data[1], 1000, MPI_CHAR, 1, 1, comm, &request);
            MPI_Request_free(&request);
        }
        MPI_Isend(data[2], LONG, MPI_CHAR, 1, 2, comm, &request);
        MPI_Request_free(&request);
        MPI_Comm_free(&comm);
        return MPI_Finalize();
    }
    usleep(100000);
    MPI_Recv(data[0], LONG, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < many; i++)
        MPI_Recv(data[1], 1000, MPI_CHAR, 0, 1, comm, MPI_STATUS_IGNORE);
    CHECK(data[0][LONG - 1] == 5 && data[1][999] == 5);
    MPI_Irecv(data[2], LONG, MPI_CHAR, 0, 2, comm, &request);
    if (on_gorun())
        MPI_Request_free(&request);
    else
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    EQUAL(data[2][LONG - 1], 5);
    return 0;
}
