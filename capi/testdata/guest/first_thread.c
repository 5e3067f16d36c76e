// The thread that made the first call may end. Go hands what it kept for that thread to later ones, with collections between.
// on: standard
#define _GNU_SOURCE
#include "check.h"

#include <pthread.h>

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size); // a call within a call
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void *begin(void *unused) {
    start_threads();
    return unused;
}

static void *work(void *unused) {
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    for (int i = 0; i < 50; i++) {
        MPI_Comm comm;
        int sum;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Allreduce(&i, &sum, 1, MPI_INT, op, comm);
        EQUAL(sum, 2 * i);
        MPI_Comm_free(&comm);
    }
    MPI_Op_free(&op);
    return unused;
}

static void run(void *(*f)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, f, NULL);
    pthread_join(thread, NULL);
}

int main(void) {
    run(begin);
    for (int i = 0; i < 40; i++)
        run(work);
    return MPI_Finalize();
}
