// No call can return the error of a freed request, so it ends the job.
// ranks: 1
// on: standard
// status: 1
// output: MPI_Request_free had freed.*the message has 8 bytes
#include "check.h"

int main(void) {
    start();
    return_errors();
    int out[2] = {0}, in;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Send(out, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
