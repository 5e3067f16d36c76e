// A buffer may also fault on one of the library's threads, while the program is in no call.
// on: standard
// ranks: 1
// status: 139
// output: \Ampi: rank 0: bad memory at 0x\w+; .*\n[^\n]*SIGSEGV[^\n]*\n\z
#include "check.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start();
    void *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_File file;
    MPI_Request request;
    MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_iwrite(file, forbidden, 1, MPI_INT, &request);
    return pause();
}
