/* Many small values, for yardstick.c. ../yardstick/mailbox.go does the same work with a Mailbox.
 * This is how MPI programs do it by hand: batches by Isend, Iprobe and Recv, and Mattern's four counters for the end. */
enum { THOUSANDS = 256, VALUES_IN_STEP = THOUSANDS * 1000, BATCH = 2048, IN_FLIGHT = 4, BATCH_TAG = 30000 };
static struct {
    uint64_t batches[IN_FLIGHT][BATCH], arrived[BATCH];
    MPI_Request sends[IN_FLIGHT];
    int current, used;
    uint64_t posted, handled, due;
} tally;

static void open_tally(void) {
    for (int k = 0; k < IN_FLIGHT; k++) tally.sends[k] = MPI_REQUEST_NULL;
    tally.posted = tally.handled = tally.due = 0;
}
static void handle_batches(void) {
    for (;;) {
        int found, count;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, BATCH_TAG, WORLD, &found, &status);
        if (!found) return;
        MPI_Get_count(&status, MPI_UINT64_T, &count);
        MPI_Recv(tally.arrived, count, MPI_UINT64_T, status.MPI_SOURCE, BATCH_TAG, WORLD, MPI_STATUS_IGNORE);
        uint64_t want = tally.handled;
        for (int k = 0; k < count; k++) check(tally.arrived[k] == want++);
        tally.handled = want;
    }
}
static void handle_until(MPI_Request *request) {
    for (int done = 0; !done; MPI_Test(request, &done, MPI_STATUS_IGNORE)) handle_batches();
}
static void send_batch(int dest) {
    MPI_Isend(tally.batches[tally.current], tally.used, MPI_UINT64_T, dest, BATCH_TAG, WORLD, &tally.sends[tally.current]);
    tally.current = (tally.current + 1) % IN_FLIGHT;
    tally.used = 0;
    handle_until(&tally.sends[tally.current]);
}
/* All is handled once the values posted, as one wave counts them, are those that the wave before saw handled. */
static void terminate(void) {
    for (uint64_t handled_before = UINT64_MAX;;) {
        uint64_t mine[2] = {tally.posted, tally.handled}, all[2];
        MPI_Request wave;
        MPI_Iallreduce(mine, all, 2, MPI_UINT64_T, MPI_SUM, WORLD, &wave);
        handle_until(&wave);
        if (all[0] == handled_before) break;
        handled_before = all[1];
    }
    MPI_Waitall(IN_FLIGHT, tally.sends, MPI_STATUSES_IGNORE);
}
static void post_all(int ranks, uint64_t count) {
    if (rank < ranks) {
        int dest = after(1);
        for (uint64_t v = tally.posted, end = v + count; v < end; v++) {
            tally.batches[tally.current][tally.used++] = v;
            if (tally.used == BATCH) send_batch(dest);
        }
        if (tally.used > 0) send_batch(dest);
        tally.posted += count;
    }
    terminate();
    if (after(-1) < ranks) tally.due += count;
    check(tally.handled >= tally.due); /* a faster rank may have begun the next step */
}
static void post(int i) { (void)i; post_all(1, VALUES_IN_STEP); }
static void crosspost(int i) { (void)i; post_all(size, VALUES_IN_STEP); }
static void quiesce(int i) { (void)i; post_all(size, 1); }
