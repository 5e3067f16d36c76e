// A buffer that the kernel cannot read ends the connection, and is not tried again for ever. Either rank may be the first to say so.
// on: standard
// flags: -transports tcp
// status: 1
// output: cannot reach rank \d: .*endpoint is closed
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

enum { BYTES = 4 << 20 };

int main(void) {
    start();
    return_errors();
    char *buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == 1) {
        mprotect(buffer + BYTES / 2, 64 << 10, PROT_NONE);
        MPI_Send(buffer, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(buffer, BYTES, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return pause();
}
