// Post and start, and the locks, order the accesses of their epochs.
#include "flavors.h"

static MPI_Group group_of(MPI_Win win, int member) {
    MPI_Group all, one;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

static void ring(window *w) {
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Group to = group_of(w->win, next), from = group_of(w->win, previous);
    for (int round = 1; round <= 4; round++) {
        int value = 10 * round + rank, ended = 0, assertion = round > 2 ? MPI_MODE_NOCHECK : 0;
        MPI_Win_post(from, assertion, w->win);
        if (assertion)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(to, assertion, w->win);
        MPI_Put(&value, 1, MPI_INT, next, at(w, next, 0), 1, MPI_INT, w->win);
        MPI_Win_complete(w->win);
        if (round % 2)
            MPI_Win_wait(w->win);
        while (round % 2 == 0 && !ended)
            MPI_Win_test(w->win, &ended);
        EQUAL(w->ints[0], 10 * round + previous);
    }
    MPI_Group_free(&to);
    MPI_Group_free(&from);
}

static void exclusion(window *w) {
    enum { ROUNDS = 10 };
    int value;
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        MPI_Get(&value, 1, MPI_INT, 0, at(w, 0, 0), 1, MPI_INT, w->win);
        MPI_Win_flush_local(0, w->win);
        value++;
        MPI_Put(&value, 1, MPI_INT, 0, at(w, 0, 0), 1, MPI_INT, w->win);
        MPI_Win_unlock(0, w->win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, MPI_MODE_NOCHECK, w->win);
    EQUAL(w->ints[0], rank ? 0 : size * ROUNDS);
    MPI_Win_unlock(rank, w->win);
}

static void many_small_accesses(window *w) {
    int next = (rank + 1) % size, one = 1;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, w->win);
    for (int i = 0; i < 10000; i++)
        MPI_Accumulate(&one, 1, MPI_INT, next, at(w, next, i % 100), 1, MPI_INT, MPI_SUM, w->win);
    MPI_Win_flush_local_all(w->win);
    MPI_Win_flush_all(w->win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(w->win);
    for (int i = 0; i < 100; i++)
        EQUAL(w->ints[i], 100);
    MPI_Win_unlock_all(w->win);
}

// A window's ranks need not be the world's.
static void reversed(void) {
    MPI_Comm comm;
    MPI_Win win;
    MPI_Group world, first;
    int value = -1, zero = 0;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, comm, &win);
    MPI_Comm_free(&comm);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &zero, &first);
    if (rank == 0)
        MPI_Win_post(world, 0, win);
    MPI_Win_start(first, 0, win);
    MPI_Accumulate(&rank, 1, MPI_INT, size - 1, 0, 1, MPI_INT, MPI_MAX, win);
    MPI_Win_complete(win);
    if (rank == 0)
        MPI_Win_wait(win);
    EQUAL(value, rank ? -1 : size - 1);
    MPI_Group_free(&world);
    MPI_Group_free(&first);
    MPI_Win_free(&win);
}

int main(void) {
    start();
    each_flavor(ring);
    each_flavor(exclusion);
    each_flavor(many_small_accesses);
    reversed();
    return MPI_Finalize();
}
