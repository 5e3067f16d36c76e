// The C half of a job with main.go.
#include "check.h"

#include <complex.h>
#include <stdint.h>

#define EXCHANGE(type, datatype) \
    do { \
        type values[] = {1, 2, 3}; \
        MPI_Sendrecv_replace(values, 3, datatype, rank + size / 2, 0, rank + size / 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); \
        CHECK(values[0] == 2 && values[2] == 6); \
    } while (0)

int main(void) {
    start();
    EXCHANGE(int8_t, MPI_INT8_T);
    EXCHANGE(unsigned char, MPI_UNSIGNED_CHAR);
    EXCHANGE(short, MPI_SHORT);
    EXCHANGE(int, MPI_INT);
    EXCHANGE(unsigned, MPI_UNSIGNED);
    EXCHANGE(long, MPI_LONG);
    EXCHANGE(uint64_t, MPI_UINT64_T);
    EXCHANGE(float, MPI_FLOAT);
    EXCHANGE(double, MPI_DOUBLE);
    EXCHANGE(double complex, MPI_C_DOUBLE_COMPLEX);

    MPI_Comm copy, half;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(copy, rank % 2, 0, &half);
    double sum = rank;
    int word[] = {7, 8};
    long mine = rank, all[4];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, half);
    MPI_Bcast(word, 2, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allgather(&mine, 1, MPI_LONG, all, 1, MPI_LONG, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("C: %g %ld\n", sum, all[3]);
    return MPI_Finalize();
}
