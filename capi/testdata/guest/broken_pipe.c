// Writing to a closed pipe ends the program, as it would without the library.
// on: standard
// ranks: 1
// status: 141
#include "check.h"

#include <signal.h>
#include <unistd.h>

int main(void) {
    int ends[2];
    signal(SIGPIPE, SIG_DFL);
    start();
    EQUAL(pipe(ends), 0);
    close(ends[0]);
    FAIL("write has returned %zd", write(ends[1], "x", 1));
}
