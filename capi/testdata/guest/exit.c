// MPI_Finalize works in an exit handler, the exit status is the program's, and a rank's output is not held back.
// ranks: 1
// status: 5
// output: first\s+second
#include "check.h"

#include <unistd.h>

static void finalize(void) { MPI_Finalize(); }

int main(void) {
    start();
    atexit(finalize);
    printf("first ");
    CHECK(write(1, "second\n", 7) == 7);
    exit(5);
}
