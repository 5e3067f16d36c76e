// Windows of ints in each flavor, so that one test serves them all.
#include "check.h"

enum { ON_STACK, STATIC, ALLOC_MEM, ALLOCATED, SHARED, DYNAMIC, FLAVORS };
enum { INTS = 40000 };

typedef struct {
    MPI_Win win;
    int *ints, flavor;
    MPI_Aint first[4], unit; // each rank's first displacement, and what an int adds to it
} window;

// open_window takes room for INTS on the caller's stack. All the window's ints begin as 0.
static inline window open_window(int flavor, int *on_stack) {
    static int in_static_data[INTS];
    window w = {.flavor = flavor, .unit = 1, .ints = flavor == STATIC ? in_static_data : on_stack};
    MPI_Aint bytes = INTS * sizeof(int), address;
    if (flavor == ALLOC_MEM)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &w.ints);
    if (flavor == ALLOCATED) {
        MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w.ints, &w.win);
    } else if (flavor == SHARED) {
        MPI_Win_allocate_shared(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w.ints, &w.win);
    } else if (flavor == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w.win);
        MPI_Win_attach(w.win, w.ints, bytes);
        MPI_Get_address(w.ints, &address);
        MPI_Allgather(&address, 1, MPI_AINT, w.first, 1, MPI_AINT, MPI_COMM_WORLD);
        w.unit = sizeof(int);
    } else {
        MPI_Win_create(w.ints, bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w.win);
    }
    memset(w.ints, 0, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    return w;
}

static inline MPI_Aint at(const window *w, int target, int index) { return w->first[target] + index * w->unit; }

// each_flavor runs a test on a new window of each flavor.
static inline void each_flavor(void (*test)(window *)) {
    int on_stack[INTS];
    for (int flavor = 0; flavor < FLAVORS; flavor++) {
        window w = open_window(flavor, on_stack);
        test(&w);
        MPI_Barrier(MPI_COMM_WORLD);
        if (flavor == DYNAMIC)
            MPI_Win_detach(w.win, w.ints);
        MPI_Win_free(&w.win);
        CHECK(w.win == MPI_WIN_NULL);
        if (flavor == ALLOC_MEM)
            MPI_Free_mem(w.ints);
    }
}
