// The calls on lists of requests skip null and inactive ones, and change only what they complete.
// ranks: 1
#include "check.h"

static void give(int tag) { MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_WORLD); }

int main(void) {
    start();
    MPI_Request r[5] = {MPI_REQUEST_NULL};
    MPI_Status s[5];
    int got[5], indices[5], index, n, done;
    MPI_Recv_init(&got[1], 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &r[1]);

    MPI_Waitany(2, r, &index, s);
    CHECK(index == MPI_UNDEFINED && s[0].MPI_SOURCE == MPI_ANY_SOURCE && s[0].MPI_TAG == MPI_ANY_TAG);
    MPI_Testany(2, r, &index, &done, s);
    CHECK(done && index == MPI_UNDEFINED);
    MPI_Waitsome(2, r, &n, indices, s);
    EQUAL(n, MPI_UNDEFINED);
    MPI_Testall(0, NULL, &done, MPI_STATUSES_IGNORE);
    CHECK(done);

    MPI_Startall(1, &r[1]);
    for (int i = 2; i < 5; i++)
        MPI_Irecv(&got[i], 1, MPI_INT, 0, i, MPI_COMM_WORLD, &r[i]);
    MPI_Testany(5, r, &index, &done, s);
    CHECK(!done && index == MPI_UNDEFINED);
    MPI_Testsome(5, r, &n, indices, s);
    EQUAL(n, 0);

    give(3);
    do
        MPI_Request_get_status_any(5, r, &index, &done, s);
    while (!done);
    CHECK(index == 3 && s[0].MPI_TAG == 3 && got[3] == 3);
    MPI_Request_get_status_some(5, r, &n, indices, s);
    CHECK(n == 1 && indices[0] == 3);
    MPI_Testall(5, r, &done, s);
    CHECK(!done && r[3] != MPI_REQUEST_NULL);
    MPI_Waitany(5, r, &index, s);
    CHECK(index == 3 && s[0].MPI_TAG == 3 && r[3] == MPI_REQUEST_NULL);

    give(4);
    MPI_Waitsome(5, r, &n, indices, s);
    CHECK(n == 1 && indices[0] == 4 && s[0].MPI_TAG == 4);
    give(1);
    give(2);
    do
        MPI_Request_get_status_all(3, &r[2], &done, s);
    while (!done);
    MPI_Waitall(5, r, s);
    EQUAL(s[0].MPI_TAG, MPI_ANY_TAG);
    EQUAL(s[1].MPI_TAG, 1);
    EQUAL(s[2].MPI_TAG, 2);
    CHECK(r[1] != MPI_REQUEST_NULL && r[2] == MPI_REQUEST_NULL);
    MPI_Test(&r[1], &done, s);
    CHECK(done && s[0].MPI_TAG == MPI_ANY_TAG);

    // A persistent receive forgets that it was cancelled.
    for (int cancel = 1; cancel >= 0; cancel--) {
        MPI_Start(&r[1]);
        if (cancel)
            MPI_Cancel(&r[1]);
        else
            give(1);
        MPI_Wait(&r[1], s);
        MPI_Test_cancelled(s, &done);
        EQUAL(done, cancel);
    }
    MPI_Request_free(&r[1]);

    MPI_Status_set_source(s, MPI_PROC_NULL);
    MPI_Status_set_tag(s, MPI_ANY_TAG);
    MPI_Status_set_error(s, MPI_ERR_TRUNCATE);
    CHECK(s->MPI_SOURCE == MPI_PROC_NULL && s->MPI_TAG == MPI_ANY_TAG && s->MPI_ERROR == MPI_ERR_TRUNCATE);
    MPI_Status_get_source(s, &got[0]);
    MPI_Status_get_tag(s, &got[1]);
    MPI_Status_get_error(s, &got[2]);
    CHECK(got[0] == MPI_PROC_NULL && got[1] == MPI_ANY_TAG && got[2] == MPI_ERR_TRUNCATE);
    return MPI_Finalize();
}
