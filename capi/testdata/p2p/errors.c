// Bad arguments and truncation give their classes, through the handler of the request's communicator.
// ranks: 1
#include "check.h"

int main(void) {
    start();
    MPI_Comm comm;
    MPI_Request r[3];
    MPI_Status s[3];
    int out[4] = {1, 2, 3, 4}, in[4] = {0};
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    FAILS(MPI_Send(out, 1, MPI_INT, 1, 0, comm), MPI_ERR_RANK);
    FAILS(MPI_Isend(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, r), MPI_ERR_RANK);
    FAILS(MPI_Ssend(out, 1, MPI_INT, 0, MPI_ANY_TAG, comm), MPI_ERR_TAG);
    FAILS(MPI_Recv_init(in, -1, MPI_INT, 0, 0, comm, r), MPI_ERR_COUNT);
    FAILS(MPI_Irecv(NULL, 1, MPI_INT, 0, 0, comm, r), MPI_ERR_BUFFER);
    FAILS(MPI_Probe(0, -9, comm, s), MPI_ERR_TAG);

    MPI_Datatype even;
    MPI_Type_vector(2, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    FAILS(MPI_Sendrecv(out, 4, MPI_INT, 0, 6, in, 1, even, 0, MPI_ANY_TAG, comm, s), MPI_ERR_TRUNCATE);
    CHECK(in[1] == 0 && in[3] == 0);
    if (!on_gorun()) { // MPICH gives a failed request to MPI_COMM_WORLD's handler at times
        return_errors();
    } else {
        CHECK(in[0] == 1 && in[2] == 2 && s[0].MPI_TAG == 6);
    }
    MPI_Type_free(&even);

    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in + 2 * i, 2, MPI_INT, 0, i, comm, &r[i]);
        MPI_Send(out, 2 + i, MPI_INT, 0, i, comm);
    }
    MPI_Comm_free(&comm);
    s[0].MPI_ERROR = -1;
    FAILS(MPI_Waitall(2, r, s), MPI_ERR_IN_STATUS);
    EQUAL(s[0].MPI_ERROR, MPI_SUCCESS);
    FAILS(s[1].MPI_ERROR, MPI_ERR_TRUNCATE);

    return_errors();
    MPI_Irecv(in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &r[0]);
    FAILS(MPI_Start(&r[0]), MPI_ERR_REQUEST);
    MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    r[1] = r[0];
    MPI_Wait(&r[0], s);
    FAILS(MPI_Request_free(&r[0]), MPI_ERR_REQUEST);
    if (on_gorun()) {
        FAILS(MPI_Wait(&r[1], s), MPI_ERR_REQUEST);
        // A failure is not hidden behind a request that never ends.
        MPI_Irecv(in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &r[0]);
        MPI_Irecv(in + 1, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &r[1]);
        MPI_Send(out, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
        FAILS(MPI_Waitall(2, r, s), MPI_ERR_IN_STATUS);
        CHECK(s[1].MPI_ERROR == MPI_ERR_PENDING && r[1] != MPI_REQUEST_NULL);
    }
    return MPI_Finalize();
}
