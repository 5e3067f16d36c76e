// A bad call on a window gives its class of error, and leaves the window usable.
#include "check.h"

int main(void) {
    int ints[2] = {0}, one = 1, result;
    double real = 1;
    MPI_Win win, other;
    start();
    return_errors();
    FAILS(MPI_Win_create(ints, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
    MPI_Win_create(ints, sizeof ints, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    FAILS(MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_attach(win, &real, sizeof real), MPI_ERR_RMA_FLAVOR);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Put(&one, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK);
    FAILS(MPI_Put(&one, -1, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_COUNT);
    FAILS(MPI_Put(&one, 1, MPI_INT, 0, -1, 1, MPI_INT, win), MPI_ERR_DISP);
    FAILS(MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
    FAILS(MPI_Compare_and_swap(&real, &real, &real, MPI_DOUBLE, 0, 0, win), MPI_ERR_TYPE);
    if (on_gorun()) { // MPICH does not look, or gives another class
        FAILS(MPI_Put(ints, 2, MPI_INT, 0, 1, 2, MPI_INT, win), MPI_ERR_RMA_RANGE);
        FAILS(MPI_Get(&result, 1, MPI_INT, 0, (MPI_Aint)1 << 62, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
        FAILS(MPI_Put(ints, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TYPE);
        FAILS(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BXOR, win), MPI_ERR_OP);
        FAILS(MPI_Win_lock(0, 1, 0, win), MPI_ERR_LOCKTYPE);
        FAILS(MPI_Win_lock(MPI_LOCK_SHARED, 1, MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
        FAILS(MPI_Win_create(ints, 1, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &other), MPI_ERR_DISP);
    }
    EQUAL(MPI_Fetch_and_op(&one, &result, MPI_INT, 0, 1, MPI_SUM, win), MPI_SUCCESS);
    EQUAL(MPI_Win_unlock(0, win), MPI_SUCCESS);
    EQUAL(MPI_Win_free(&win), MPI_SUCCESS);
    CHECK(ints[0] == 0 && ints[1] == (rank ? 0 : size));
    return MPI_Finalize();
}
