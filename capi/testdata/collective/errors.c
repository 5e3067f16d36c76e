// Bad arguments give their class, and leave the communicator as it was.
#include "forms.h"

int main(void) {
    start();
    return_errors();
    int a[4] = {0}, b[4] = {0}, ones[] = {1, 1}, displs[] = {0, 1};
    MPI_Comm world = MPI_COMM_WORLD, between = halves();
    MPI_Request request;
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);

    FAILS(MPI_Bcast(a, 1, MPI_INT, size, world), MPI_ERR_ROOT);
    FAILS(MPI_Bcast(a, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
    FAILS(MPI_Bcast(a, 1, MPI_INT, 1, between), MPI_ERR_ROOT);
    FAILS(MPI_Ibcast(a, -1, MPI_INT, 0, world, &request), MPI_ERR_COUNT);
    FAILS(MPI_Bcast_init(a, 1, uncommitted, 0, world, MPI_INFO_NULL, &request), MPI_ERR_TYPE);
    FAILS(MPI_Allgather(a, 1, MPI_INT, b, 1, MPI_DATATYPE_NULL, world), MPI_ERR_TYPE);
    FAILS(MPI_Allgather(a, 1, MPI_INT, NULL, 1, MPI_INT, world), MPI_ERR_BUFFER);
    FAILS(MPI_Allgather(a + rank, 1, MPI_INT, a, 1, MPI_INT, world), MPI_ERR_BUFFER);
    FAILS(MPI_Alltoallv(a, (int[]){1, -1}, displs, MPI_INT, b, ones, displs, MPI_INT, world), MPI_ERR_COUNT);
    FAILS(MPI_Allreduce(a, a, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    FAILS(MPI_Allreduce(a, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    FAILS(MPI_Allreduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, between), MPI_ERR_BUFFER);
    FAILS(MPI_Allreduce(a, b, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    FAILS(MPI_Reduce(a, b, 1, MPI_INT, MPI_OP_NULL, 0, world), MPI_ERR_OP);
    FAILS(MPI_Reduce_scatter(a, a, ones, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    FAILS(MPI_Scan(a, b, 1, MPI_INT, MPI_SUM, between), MPI_ERR_COMM);
    if (on_gorun()) {
        FAILS(MPI_Alltoall(a, 2, MPI_INT, b, 1, MPI_INT, world), MPI_ERR_TRUNCATE);
        FAILS(MPI_Allgatherv(a, 1, MPI_INT, b, NULL, displs, MPI_INT, world), MPI_ERR_ARG);
        FAILS(MPI_Reduce_scatter_init(a, b, NULL, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request), MPI_ERR_ARG);
        FAILS(MPI_Reduce_scatter_block_init(a, b, -1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request), MPI_ERR_COUNT);
        FAILS(MPI_Neighbor_alltoall(a, 1, MPI_INT, b, 1, MPI_INT, world), MPI_ERR_TOPOLOGY);
    }

    // What is significant only at the root may be anything elsewhere.
    EQUAL(MPI_Gather(&rank, 1, MPI_INT, rank ? NULL : b, rank ? -1 : 1, rank ? MPI_DATATYPE_NULL : MPI_INT, 0, world), MPI_SUCCESS);
    EQUAL(b[1], rank == 0);
    MPI_Type_free(&uncommitted);
    MPI_Comm_free(&between);
    return MPI_Finalize();
}
