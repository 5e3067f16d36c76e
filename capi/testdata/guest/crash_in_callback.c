// A fault in a callback is the program's too, although Go has called it.
// on: standard
// ranks: 1
// status: 136
// output: \A[^\n]*SIGFPE[^\n]*\n\z
#include "check.h"

#include <signal.h>
#include <sys/resource.h>

static int crash(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    return raise(SIGFPE);
}

int main(void) {
    int key;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, crash, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return MPI_Finalize();
}
