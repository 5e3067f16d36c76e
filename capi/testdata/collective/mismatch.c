// Ranks that disagree on a collective are told so, and the error says how.
// on: standard
// output: Allreduce of 4 bytes, but rank . called Barrier|Barrier, but rank . called Allreduce of 4 bytes
// output: Bcast of 4 bytes with root ., but rank . called Bcast of 4 bytes with root
// output: Allgather of [48] bytes, but rank . called Allgather of [48] bytes
// output: rank 1 sent in Gatherv of 8 bytes with root 0, but rank 0 receives that block in Gatherv of 4 bytes
// output: sent in InterBcast of 4 bytes, but rank 1 receives that block in InterBcast of 8 bytes
// output: called Allreduce of 8 bytes with another operation
// output: called Reduce of 12 bytes with root 0 with another operation
// output: in InterGather, some take rank 0 for the root, and some rank 1
// output: rank 0 called Revoke
#include "forms.h"

static MPI_Comm comm;

// expect takes the result of a call on comm, and renews that. A root may finish before anyone knows.
static void expect(int code) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    if (code == MPI_SUCCESS)
        code = MPI_Barrier(comm);
    CHECK(code != MPI_SUCCESS);
    MPI_Error_string(code, text, &length);
    puts(text);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
}

int main(void) {
    start();
    return_errors();
    int a[4] = {0}, b[4];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    expect(rank ? MPI_Barrier(comm) : MPI_Allreduce(a, b, 1, MPI_INT, MPI_SUM, comm));
    expect(MPI_Bcast(a, 1, MPI_INT, 1 - rank, comm));
    expect(MPI_Allgather(a, 1 + rank, MPI_INT, b, 1 + rank, MPI_INT, comm));
    expect(MPI_Gatherv(a, 1 + rank, MPI_INT, b, (int[]){1, 1}, (int[]){0, 1}, MPI_INT, 0, comm));
    expect(MPI_Allreduce(a, b, 2, MPI_INT, rank ? MPI_MAX : MPI_SUM, comm));
    expect(MPI_Reduce(a, b, 3, MPI_INT, rank ? MPI_MAX : MPI_MIN, 0, comm));
    MPI_Comm_free(&comm);
    comm = halves();
    expect(MPI_Gather(a, 1, MPI_INT, b, 1, MPI_INT, MPI_ROOT, comm));
    MPI_Comm_free(&comm);
    comm = halves();
    expect(MPI_Bcast(a, 1 + rank, MPI_INT, rank ? 0 : MPI_ROOT, comm));

    // A persistent collective is revoked with its communicator.
    MPI_Request request;
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    if (rank == 0) {
        MPIX_Comm_revoke(comm);
        expect(MPI_SUCCESS);
    } else {
        MPI_Start(&request);
        int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        FAILS(code, MPIX_ERR_REVOKED);
        expect(code);
    }
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
