// Memory from MPI_Alloc_mem is aligned, serves collectives, and lasts until it is freed.
#include "check.h"

#include <stdint.h>

enum { COUNT = 1 << 15 };

int main(void) {
    start();
    return_errors();
    void *memory;
    for (int bytes = 0; bytes < 3; bytes++) {
        EQUAL(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory), MPI_SUCCESS);
        EQUAL((uintptr_t)memory % 16, 0);
        EQUAL(MPI_Free_mem(memory), MPI_SUCCESS);
    }
    FAILS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_ARG);

    int *sums;
    MPI_Alloc_mem(COUNT * sizeof(int), MPI_INFO_NULL, &sums);
    // So many calls that the ranks come to read each other's buffers.
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < COUNT; i++)
            sums[i] = i + round;
        MPI_Allreduce(MPI_IN_PLACE, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++)
            EQUAL(sums[i], size * (i + round));
    }

    if (on_gorun()) {
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
        MPI_Alloc_mem(8, info, &memory);
        MPI_Info_free(&info);
        EQUAL((uintptr_t)memory % 1048576, 0);

        MPI_Win win;
        MPI_Win_create(memory, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        EQUAL(MPI_Free_mem(memory), MPI_SUCCESS);
        MPI_Win_free(&win);
        FAILS(MPI_Free_mem(memory), MPI_ERR_BASE);
        FAILS(MPI_Alloc_mem((MPI_Aint)1 << 60, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
    }
    MPI_Finalize();
    EQUAL(sums[1], size * 40);
    return 0;
}
