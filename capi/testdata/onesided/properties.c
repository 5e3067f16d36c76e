// A window tells its attributes, its hints and where its shared parts lie.
// ranks: 3
#include <stdint.h>

#include "flavors.h"

static void *attribute(MPI_Win win, int key) {
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static void attributes(window *w) {
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE,   MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE,
                           MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
    int dynamic = w->flavor == DYNAMIC;
    CHECK(attribute(w->win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : w->ints));
    EQUAL(*(MPI_Aint *)attribute(w->win, MPI_WIN_SIZE), dynamic ? 0 : INTS * sizeof(int));
    EQUAL(*(int *)attribute(w->win, MPI_WIN_DISP_UNIT), dynamic ? 1 : sizeof(int));
    EQUAL(*(int *)attribute(w->win, MPI_WIN_CREATE_FLAVOR), flavors[w->flavor]);
    if (on_gorun())
        EQUAL(*(int *)attribute(w->win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
}

static int has_hint(MPI_Win win, const char *key, const char *want) {
    MPI_Info info;
    char value[64];
    int length = sizeof value, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return found && strcmp(value, want) == 0;
}

static void hints(void) {
    MPI_Info info;
    MPI_Win win;
    char *base;
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", "true");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "4096");
    MPI_Info_set(info, "nonsense", "true");
    MPI_Win_allocate(3, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK(has_hint(win, "no_locks", "true") && has_hint(win, "accumulate_ops", "same_op_no_op") && !has_hint(win, "nonsense", "true"));
    CHECK(!on_gorun() || (uintptr_t)base % 4096 == 0);
    MPI_Info_set(info, "no_locks", "false");
    MPI_Win_set_info(win, info);
    CHECK(has_hint(win, "no_locks", "false"));
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

// Rank r has 3r bytes, so the first part is empty.
static void shared_parts(void) {
    MPI_Win win;
    MPI_Aint bytes;
    char *mine, *first, *part;
    int unit;
    MPI_Win_allocate_shared(3 * rank, 1 + rank, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &win);
    MPI_Win_lock_all(0, win);
    if (rank > 0)
        memset(mine, rank, 3 * rank);
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
    CHECK(bytes == 3 && unit == 2);
    for (int r = 1; r < size; r++, first += bytes) {
        MPI_Win_shared_query(win, r, &bytes, &unit, &part);
        CHECK(part == first && bytes == 3 * r && unit == 1 + r && part[bytes - 1] == r && (r != rank || part == mine));
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

int main(void) {
    start();
    each_flavor(attributes);
    hints();
    shared_parts();
    return MPI_Finalize();
}
