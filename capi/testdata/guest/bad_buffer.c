// A buffer that faults within a call ends the rank as any bad pointer does, and the call is named.
// on: standard mpich-abi
// status: 139
// output: \Ampi: rank 1: MPI_Send: bad memory at 0x\w+; .* called from \S*bad_buffer.*\n[^\n]*SIGSEGV[^\n]*\n\z
#include "check.h"

#include <sys/mman.h>
#include <sys/resource.h>

int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start();
    int value, *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == 1)
        MPI_Send(forbidden, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
