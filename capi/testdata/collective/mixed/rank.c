// The C ranks of a job whose others run rank.go. The two make the same calls.
#include "check.h"

int main(void) {
    start();
    int counts[] = {1, 2, 0, 1}, displs[] = {0, 1, 3, 3};
    double sums[2] = {rank, 1}, mine[2] = {rank, rank}, all[4];
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sums[0] == 6 && sums[1] == 4);

    int news[3] = {0};
    MPI_Datatype ends;
    MPI_Request request;
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Ibcast(news, 1, ends, 3, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(news[0] == 7 && news[1] == 0 && news[2] == 8);
    MPI_Type_free(&ends);

    MPI_Allgatherv(mine, counts[rank], MPI_DOUBLE, all, counts, displs, MPI_DOUBLE, MPI_COMM_WORLD);
    CHECK(all[0] == 0 && all[1] == 1 && all[2] == 1 && all[3] == 3);
    MPI_Reduce_scatter(all, mine, counts, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    CHECK(mine[0] == 4 * rank);

    MPI_Comm own;
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &own);
    MPI_Barrier(own);
    MPI_Comm_free(&own);
    return MPI_Finalize();
}
