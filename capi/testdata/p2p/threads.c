// Threads share the requests' handles and one stream of messages, and each message is received once.
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 20, WINDOW = 16 };
static atomic_int sum;

static void *work(void *unused) {
    MPI_Request r[2 * WINDOW];
    int out[WINDOW], in[WINDOW];
    for (int round = 0; round < (on_gorun() ? ROUNDS : 1); round++) {
        for (int i = 0; i < WINDOW; i++) {
            out[i] = i;
            MPI_Isend(&out[i], 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &r[i]);
            sum -= i;
        }
        for (int i = 0; i < WINDOW; i++) {
            MPI_Message message;
            MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
            MPI_Imrecv(&in[i], 1, MPI_INT, &message, &r[WINDOW + i]);
        }
        MPI_Waitall(2 * WINDOW, r, MPI_STATUSES_IGNORE);
        for (int i = 0; i < WINDOW; i++)
            sum += in[i];
    }
    return unused;
}

int main(void) {
    start_threads();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    EQUAL(sum, 0);
    return MPI_Finalize();
}
