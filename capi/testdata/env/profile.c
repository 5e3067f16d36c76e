// A profile and a trace name the C calls, with their files and lines.
// on: standard
// flags: -profile /dev/stdout -trace /dev/stderr
// output: MPI_Irecv +env/profile\.c:22 +\S+ +\S+ +20\s
// output: MPI_Send +env/profile\.c:23 +\S+ +\S+ +20\s
// output: MPI_Wait +env/profile\.c:24 +\S+ +\S+ +20\s
// output: MPI_Allreduce +env/profile\.c:25 +\S+ +\S+ +20\s
// output: MPI_Put +env/profile\.c:26 +\S+ +\S+ +20\s
// output: MPI_Win_fence +env/profile\.c:27 +\S+ +\S+ +20\s
// output: MPI_File_write_at_all +env/profile\.c:28 +\S+ +\S+ +20\s
// output: "name":"MPI_Send".*"env/profile\.c:23"
#include "check.h"

// The first message between two ranks takes a slower path than the rest.
enum { ROUNDS = 10 };

static void work(MPI_Win win, MPI_File file) {
    int value;
    MPI_Request request;
    MPI_Win_fence(0, win);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&i, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(&i, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Put(&i, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
        MPI_Win_fence(0, win);
        MPI_File_write_at_all(file, 4 * rank, &i, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
}

int main(void) {
    start();
    void *memory;
    MPI_Win win;
    MPI_File file;
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    work(win, file);
    MPI_File_close(&file);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
