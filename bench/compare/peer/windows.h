/* The workloads of ../yardstick/windows.go, on the window of yardstick.c. Both ranks count the steps in added. */

static void update(int i) {
    (void)i;
    if (rank == 0) {
        MPI_Accumulate(out, n / 8, MPI_INT64_T, 1, 0, n / 8, MPI_INT64_T, MPI_SUM, win);
        MPI_Win_flush(1, win);
    }
    added++;
}
static void swap(int i) {
    int64_t next = added + 1, old;
    (void)i;
    if (rank == 0) {
        MPI_Fetch_and_op(&next, &old, MPI_INT64_T, 1, 0, MPI_REPLACE, win);
        MPI_Win_flush(1, win);
        check(old == added);
    }
    added++;
}
static void open_counters(void) {
    open_window();
    for (int k = 0; k < n / 8; k++) ((int64_t *)out)[k] = 1;
}
static void close_counters(void (*step)(int)) {
    MPI_Win_sync(win);
    for (int k = 0; rank == 1 && k < (step == swap ? 1 : n / 8); k++) check(((int64_t *)exposed)[k] == added);
    close_window(step);
}
