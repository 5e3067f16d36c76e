// A generalized request calls each of its functions when the standard says, and another thread may complete it.
// ranks: 1
#include "check.h"
#include <pthread.h>

struct calls {
    int queries, frees, cancels, complete;
};

static int query(void *state, MPI_Status *status) {
    struct calls *c = state;
    c->queries++;
    status->MPI_TAG = 8;
    MPI_Status_set_cancelled(status, c->cancels > 0);
    return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int release(void *state) {
    ((struct calls *)state)->frees++;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete) {
    struct calls *c = state;
    c->cancels++;
    c->complete = complete;
    return MPI_SUCCESS;
}

static void *complete(void *request) {
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

int main(void) {
    start_threads();
    struct calls c = {0};
    MPI_Request request, copy;
    MPI_Status status;
    int flag, count;
    MPI_Grequest_start(query, release, cancel, &c, &request);
    MPI_Test(&request, &flag, &status);
    MPI_Cancel(&request);
    CHECK(!flag && c.queries == 0 && c.cancels == 1 && !c.complete);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag && c.queries == 1 && c.frees == 0);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag && count == 3 && status.MPI_TAG == 8 && c.queries == 2 && c.frees == 1);

    c = (struct calls){0};
    pthread_t thread;
    MPI_Grequest_start(query, release, cancel, &c, &request);
    copy = request;
    pthread_create(&thread, NULL, complete, &copy);
    MPI_Waitany(1, &request, &count, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
    CHECK(c.queries == 1 && c.frees == 1);

    c = (struct calls){0};
    MPI_Grequest_start(query, release, cancel, &c, &request);
    copy = request;
    MPI_Request_free(&request);
    CHECK(c.frees == 0 || !on_gorun()); // MPICH does not wait for the completion
    MPI_Grequest_complete(copy);
    CHECK(c.queries == 0 && c.frees == 1);
    return MPI_Finalize();
}
