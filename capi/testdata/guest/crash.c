// A fault in the program's own code is its own, with no word of Go's.
// on: standard
// ranks: 1
// status: 139
// output: \A[^\n]*SIGSEGV[^\n]*\n\z
#include "check.h"

#include <sys/resource.h>

int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start();
    return *(volatile int *)(size_t)rank;
}
