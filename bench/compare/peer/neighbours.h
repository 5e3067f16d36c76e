/* The workloads of ../yardstick/neighbours.go. */
enum { FAN_OUT = 3, SPARSE_TAG = 20 };
static MPI_Comm graph;
static MPI_Group parity;
static int degree, sources[FAN_OUT], lengths[FAN_OUT], offsets[FAN_OUT];

static int ahead(int steps) { return ((rank + steps) % size + size) % size; }

/* The non-blocking consensus. A rank may be one step ahead of another, so two tags take turns. */
static void sparse(int i) {
    int sends = size < FAN_OUT ? size : FAN_OUT, tag = SPARSE_TAG + i % 2, received = 0, sent = 0, done = 0;
    MPI_Request all_sent;
    for (int k = 0; k < sends; k++) {
        stamp(out + (size_t)k * n, i + rank);
        MPI_Issend(out + (size_t)k * n, n, MPI_BYTE, ahead(i + k), tag, WORLD, &reqs[k]);
    }
    while (!done) {
        int found, count;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, tag, WORLD, &found, &status);
        if (found) {
            MPI_Get_count(&status, MPI_BYTE, &count);
            check(count == n);
            unsigned char *block = malloc(count);
            MPI_Recv(block, count, MPI_BYTE, status.MPI_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
            stamped(block, i + status.MPI_SOURCE);
            free(block);
            received++;
        } else if (sent) {
            MPI_Test(&all_sent, &done, MPI_STATUS_IGNORE);
        } else {
            MPI_Testall(sends, reqs, &sent, MPI_STATUSES_IGNORE);
            if (sent) MPI_Ibarrier(WORLD, &all_sent);
        }
    }
    check(received == sends);
}
static void neighbor(int i) {
    for (int k = 0; k < degree; k++) stamp(out + offsets[k], i + rank);
    MPI_Neighbor_alltoallv(out, lengths, offsets, MPI_BYTE, in, lengths, offsets, MPI_BYTE, graph);
    for (int k = 0; k < degree; k++) stamped(in + offsets[k], i + sources[k]);
}
static void subset(int i) {
    MPI_Comm sub;
    int members, place;
    double mine = i, sum;
    MPI_Comm_create_group(WORLD, parity, 0, &sub);
    MPI_Comm_size(sub, &members);
    MPI_Comm_rank(sub, &place);
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, sub);
    check(sum == mine * members && place == rank / 2);
    MPI_Comm_free(&sub);
}

static void open_neighbourhood(void (*step)(int)) {
    if (step == subset) {
        MPI_Group all;
        int range[1][3] = {{rank % 2, size - 1, 2}};
        MPI_Comm_group(WORLD, &all);
        MPI_Group_range_incl(all, 1, range, &parity);
        MPI_Group_free(&all);
    }
    if (step != neighbor) return;
    int steps[FAN_OUT] = {-1, 1, 3}, dests[FAN_OUT], weights[FAN_OUT] = {1, 1, 1};
    degree = 0;
    for (int k = 0; k < FAN_OUT; k++) {
        int repeat = 0;
        for (int j = 0; j < degree; j++) repeat |= dests[j] == ahead(steps[k]);
        if (repeat) continue;
        dests[degree] = ahead(steps[k]); sources[degree] = ahead(-steps[k]);
        lengths[degree] = n; offsets[degree] = degree * n;
        degree++;
    }
    MPI_Dist_graph_create_adjacent(WORLD, degree, sources, weights, degree, dests, weights, MPI_INFO_NULL, 0, &graph);
}
static void close_neighbourhood(void (*step)(int)) {
    if (step == subset) MPI_Group_free(&parity);
    if (step == neighbor) MPI_Comm_free(&graph);
}
