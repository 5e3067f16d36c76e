// Every kind of access moves the right data, in every flavor of window.
#include "flavors.h"

static int given[INTS], got[INTS];

static void put_and_get(window *w) {
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int i = 0; i < INTS; i++)
        given[i] = 10 * i + rank;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, w->win);
    MPI_Put(given, INTS - 1, MPI_INT, next, at(w, next, 1), INTS - 1, MPI_INT, w->win);
    MPI_Put(given, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win);
    MPI_Put(NULL, 0, MPI_INT, next, at(w, next, 0), 0, MPI_INT, w->win);
    MPI_Win_fence(0, w->win);
    for (int i = 0; i < INTS; i++)
        EQUAL(w->ints[i], i ? 10 * (i - 1) + previous : 0);
    MPI_Get(got, INTS - 1, MPI_INT, next, at(w, next, 1), INTS - 1, MPI_INT, w->win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win);
    CHECK(memcmp(got, given, (INTS - 1) * sizeof(int)) == 0);
}

// The origin is at an absolute address, and the target runs backwards.
static void datatypes(window *w) {
    int next = (rank + 1) % size, three = 3, values[3] = {1, 2, 3}, old[5] = {-1, -1, -1, -1, -1};
    MPI_Aint address;
    MPI_Datatype absolute, backwards, spread;
    MPI_Get_address(values, &address);
    MPI_Type_create_hindexed(1, &three, &address, MPI_INT, &absolute);
    MPI_Type_vector(3, 1, -2, MPI_INT, &backwards);
    MPI_Type_vector(3, 1, 2, MPI_INT, &spread);
    MPI_Type_commit(&absolute);
    MPI_Type_commit(&backwards);
    MPI_Type_commit(&spread);
    MPI_Win_fence(0, w->win);
    MPI_Put(MPI_BOTTOM, 1, absolute, next, at(w, next, 4), 1, backwards, w->win);
    MPI_Win_fence(0, w->win);
    MPI_Get_accumulate(values, 3, MPI_INT, old, 1, spread, next, at(w, next, 0), 1, spread, MPI_PROD, w->win);
    MPI_Type_free(&absolute);
    MPI_Type_free(&backwards);
    MPI_Type_free(&spread);
    MPI_Win_fence(0, w->win);
    CHECK(memcmp(old, (int[]){3, -1, 2, -1, 1}, sizeof old) == 0);
    CHECK(memcmp(w->ints, (int[]){3, 0, 4, 0, 3}, sizeof old) == 0);
}

static void atomics(window *w) {
    enum { ROUNDS = 50 };
    int one = 1, zero = 0, mine = rank + 1, tickets[ROUNDS], found, winners, counter;
    MPI_Win_lock_all(0, w->win);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Fetch_and_op(&one, &tickets[i], MPI_INT, 0, at(w, 0, 0), MPI_SUM, w->win);
    MPI_Compare_and_swap(&mine, &zero, &found, MPI_INT, 0, at(w, 0, 1), w->win);
    MPI_Win_flush(0, w->win);
    for (int i = 1; i < ROUNDS; i++)
        CHECK(tickets[i] > tickets[i - 1]);
    found = found == 0;
    MPI_Allreduce(&found, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EQUAL(winners, 1);
    MPI_Fetch_and_op(NULL, &counter, MPI_INT, 0, at(w, 0, 0), MPI_NO_OP, w->win);
    MPI_Win_unlock_all(w->win);
    EQUAL(counter, size * ROUNDS);
}

static void wide_elements(window *w) {
    struct located { double value; int index; } mine = {rank == 1 ? 2.5 : 1, rank}, best;
    long double half = 0.5L, sum;
    MPI_Win_fence(0, w->win);
    MPI_Accumulate(&mine, 1, MPI_DOUBLE_INT, 0, at(w, 0, 0), 1, MPI_DOUBLE_INT, MPI_MAXLOC, w->win);
    MPI_Accumulate(&half, 1, MPI_LONG_DOUBLE, 0, at(w, 0, 4), 1, MPI_LONG_DOUBLE, MPI_SUM, w->win);
    MPI_Win_fence(0, w->win);
    MPI_Get(&best, 1, MPI_DOUBLE_INT, 0, at(w, 0, 0), 1, MPI_DOUBLE_INT, w->win);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, &sum, 1, MPI_LONG_DOUBLE, 0, at(w, 0, 4), 1, MPI_LONG_DOUBLE, MPI_NO_OP, w->win);
    MPI_Win_fence(0, w->win);
    CHECK(best.value == 2.5 && best.index == 1 && sum == size * half);
}

static void requests(window *w) {
    int next = (rank + 1) % size, five = 5, old = -1, done = 0;
    MPI_Request r[2];
    for (int i = 0; i < INTS; i++)
        given[i] = i, got[i] = -1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, w->win);
    MPI_Rput(given, INTS, MPI_INT, next, at(w, next, 0), INTS, MPI_INT, w->win, &r[0]);
    MPI_Wait(&r[0], MPI_STATUS_IGNORE);
    MPI_Win_flush(next, w->win);
    MPI_Rget(got, INTS, MPI_INT, next, at(w, next, 0), INTS, MPI_INT, w->win, &r[0]);
    MPI_Rget(&old, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win, &r[1]);
    while (!done)
        MPI_Testall(2, r, &done, (MPI_Status[2]){0});
    CHECK(memcmp(got, given, sizeof got) == 0);
    MPI_Raccumulate(&five, 1, MPI_INT, next, at(w, next, 2), 1, MPI_INT, MPI_SUM, w->win, &r[0]);
    MPI_Rget_accumulate(&five, 1, MPI_INT, &old, 1, MPI_INT, next, at(w, next, 2), 1, MPI_INT, MPI_REPLACE, w->win, &r[1]);
    MPI_Win_unlock(next, w->win);
    EQUAL(old, 7);
    MPI_Waitall(2, r, (MPI_Status[2]){0});
}

int main(void) {
    start();
    each_flavor(put_and_get);
    each_flavor(datatypes);
    each_flavor(atomics);
    each_flavor(wide_elements);
    each_flavor(requests);
    return MPI_Finalize();
}
