// The ranks that outlive another agree, acknowledge its death, and go on without it.
// ranks: 3
// flags: -survive
// on: standard mpich-abi
#include "check.h"
#include <signal.h>

int main(void) {
    start();
    return_errors();
    int flag = rank == 0 ? 0x7f0f : ~0x100, n, dead;
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    EQUAL(flag, 0x7e0f);
    if (rank == 1)
        raise(SIGKILL);
    FAILS(MPI_Recv(&n, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);

    MPI_Group failed, world;
    if (rank == 0)
        MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    flag = 1;
    FAILS(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED);
    EQUAL(flag, 1);
    MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    EQUAL(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPI_SUCCESS);
    MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &failed);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(failed, 1, (int[]){0}, world, &dead);
    EQUAL(dead, 1);
    MPI_Group known;
    MPIX_Comm_get_failed(MPI_COMM_WORLD, &known);
    MPI_Group_compare(known, failed, &n);
    EQUAL(n, MPI_IDENT);

    // A death that is acknowledged fails no receive from any source.
    EQUAL(MPI_Sendrecv(&rank, 1, MPI_INT, 2 - rank, 0, &n, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    if (rank == 0)
        MPIX_Comm_revoke(MPI_COMM_WORLD);
    FAILS(MPI_Recv(&n, 1, MPI_INT, 2 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    MPI_Comm rest;
    EQUAL(MPIX_Comm_shrink(MPI_COMM_WORLD, &rest), MPI_SUCCESS);
    MPI_Comm_rank(rest, &n);
    EQUAL(n, rank / 2);
    EQUAL(MPI_Barrier(rest), MPI_SUCCESS);

    // These calls do not name the world, so they work although it is revoked.
    MPI_Comm made;
    MPI_Group survivors;
    EQUAL(MPI_Intercomm_create(MPI_COMM_SELF, 0, rest, 1 - n, 0, &made), MPI_SUCCESS);
    EQUAL(MPI_Barrier(made), MPI_SUCCESS);
    MPI_Comm_group(rest, &survivors);
    EQUAL(MPI_Comm_create_from_group(survivors, "survivors", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made), MPI_SUCCESS);
    EQUAL(MPI_Barrier(made), MPI_SUCCESS);
    return MPI_Finalize();
}
