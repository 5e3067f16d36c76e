// Testing a list completes collectives of several communicators, behind a receive that stays pending.
#include "check.h"

int main(void) {
    start();
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    MPI_Request r[3];
    MPI_Status s[3];
    MPI_Irecv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, &r[0]);
    for (int round = 0; round < 20; round++) {
        int sum, most, indices[3], n;
        MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &r[1]);
        MPI_Iallreduce(&rank, &most, 1, MPI_INT, MPI_MAX, other, &r[2]);
        for (int left = 2; left > 0; left -= n)
            if (round % 2)
                MPI_Testsome(3, r, &n, indices, s);
            else
                MPI_Testany(3, r, indices, &n, s);
        EQUAL(sum, size * round);
        EQUAL(most, size - 1);
    }
    MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&r[0], s);
    MPI_Comm_free(&other);
    return MPI_Finalize();
}
