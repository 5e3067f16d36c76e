/* The steps of real programs, for yardstick.c. ../yardstick/programs.go does the same work.
 * The only computing is memcpy and memcmp, so that the compilers are not what is compared. */
enum { NEIGHBOURS = 6, ROW = 16, BUCKETS = 8 };
static unsigned char *pattern;
static MPI_Datatype strided;

static void prepare(void) {
    pattern = malloc(n + 256);
    for (int k = 0; k < n + 256; k++) pattern[k] = (unsigned char)(k * 7);
    MPI_Type_vector(n / 8, 1, ROW, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
}
static void tidy(void) { free(pattern); MPI_Type_free(&strided); }
static unsigned char *block(unsigned char *b, int k) { return b + (size_t)k * n; }
static void fill(unsigned char *b, int i) { memcpy(b, pattern + (i & 255), n); }
static void filled(unsigned char *b, int i) { check(!memcmp(b, pattern + (i & 255), n)); }
static int after(int steps) { return ((rank + steps) % size + size) % size; }

/* A shift round the ring, of data that was just written and is then read. */
static void exchange(int i) {
    fill(out, i);
    MPI_Sendrecv(out, n, MPI_BYTE, after(1), 5, in, n, MPI_BYTE, after(-1), 5, WORLD, MPI_STATUS_IGNORE);
    filled(in, i);
}
/* A solver's step: six faces, then a dot product. */
static void halo(int i) {
    static const int offsets[NEIGHBOURS] = {1, -1, 3, -3, 5, -5};
    for (int k = 0; k < NEIGHBOURS; k++) MPI_Irecv(block(in, k), n, MPI_BYTE, after(-offsets[k]), k, WORLD, &reqs[k]);
    for (int k = 0; k < NEIGHBOURS; k++) {
        fill(block(out, k), i + k);
        MPI_Isend(block(out, k), n, MPI_BYTE, after(offsets[k]), k, WORLD, &reqs[NEIGHBOURS + k]);
    }
    MPI_Waitall(2 * NEIGHBOURS, reqs, MPI_STATUSES_IGNORE);
    for (int k = 0; k < NEIGHBOURS; k++) filled(block(in, k), i + k);
    double mine = i, sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    check(sum == mine * size);
}
/* Column 1 of a matrix goes into the neighbour's last column. */
static void column(int i) {
    double *m = (double *)out; size_t last = (size_t)(n / 8 - 1) * ROW;
    m[1] = m[last + 1] = i;
    MPI_Sendrecv(m + 1, 1, strided, after(1), 6, m + ROW - 1, 1, strided, after(-1), 6, WORLD, MPI_STATUS_IGNORE);
    check(m[ROW - 1] == i && m[last + ROW - 1] == i);
}
/* An FFT's transpose. */
static void transpose(int i) {
    for (int r = 0; r < size; r++) fill(block(out, r), i + rank + 2 * r);
    MPI_Alltoall(out, n, MPI_BYTE, in, n, MPI_BYTE, WORLD);
    for (int r = 0; r < size; r++) filled(block(in, r), i + r + 2 * rank);
}
/* Rank 0 probes for each result, from any worker, and answers with a task. */
static void farm(int i) {
    if (rank != 0) {
        fill(out, i + rank);
        MPI_Send(out, n, MPI_BYTE, 0, i, WORLD);
        MPI_Recv(in, n, MPI_BYTE, 0, i, WORLD, MPI_STATUS_IGNORE);
        filled(in, i + rank);
        return;
    }
    for (int k = 1; k < size; k++) {
        MPI_Status s;
        MPI_Probe(MPI_ANY_SOURCE, i, WORLD, &s);
        MPI_Recv(in, n, MPI_BYTE, s.MPI_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(in, n, MPI_BYTE, s.MPI_SOURCE, i, WORLD);
    }
}
/* An exchange that is finished by Test in a loop. */
static void poll_(int i) {
    fill(out, i);
    MPI_Irecv(in, n, MPI_BYTE, after(-1), 7, WORLD, &reqs[0]);
    MPI_Isend(out, n, MPI_BYTE, after(1), 7, WORLD, &reqs[1]);
    for (int k = 0; k < 2; k++) for (int done = 0; !done;) MPI_Test(&reqs[k], &done, MPI_STATUS_IGNORE);
    filled(in, i);
}
/* Training's gradients: several Iallreduce at once. */
static void buckets(int i) {
    double *a = (double *)out, *b = (double *)in; int m = n / 8;
    for (int k = 0; k < BUCKETS; k++) {
        a[k * m] = a[k * m + m - 1] = i + k;
        MPI_Iallreduce(a + k * m, b + k * m, m, MPI_DOUBLE, MPI_SUM, WORLD, &reqs[k]);
    }
    MPI_Waitall(BUCKETS, reqs, MPI_STATUSES_IGNORE);
    for (int k = 0; k < BUCKETS; k++) check(b[k * m] == (double)(i + k) * size && b[k * m + m - 1] == b[k * m]);
}
/* A pipelined solver's step: a dot product is in flight during an exchange. */
static void pipelined(int i) {
    double mine = i, sum;
    MPI_Iallreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD, &reqs[0]);
    exchange(i);
    MPI_Wait(&reqs[0], MPI_STATUS_IGNORE);
    check(sum == mine * size);
}
/* Sharded training's step: each rank reduces its share, and all gather the shares. */
static void shard(int i) {
    double *a = (double *)out, *b = (double *)in; int m = n / 8;
    for (int r = 0; r < size; r++) a[r * m] = i + r;
    MPI_Reduce_scatter_block(a, b, m, MPI_DOUBLE, MPI_SUM, WORLD);
    check(b[0] == (double)(i + rank) * size);
    memset(b, 0, n);
    b[m - 1] = i;
    MPI_Allgather(b, m, MPI_DOUBLE, a, m, MPI_DOUBLE, WORLD);
    check(a[m - 1] == i && a[size * m - 1] == i);
}
/* Rank 0 deals work out, and gathers it back. */
static void collect(int i) {
    if (rank == 0) for (int r = 0; r < size; r++) fill(block(out, r), i + r);
    MPI_Scatter(out, n, MPI_BYTE, in, n, MPI_BYTE, 0, WORLD);
    filled(in, i + rank);
    MPI_Gather(in, n, MPI_BYTE, out, n, MPI_BYTE, 0, WORLD);
    if (rank == 0) for (int r = 0; r < size; r++) filled(block(out, r), i + r);
}
/* A library makes a communicator, uses it once and frees it. */
static void split(int i) {
    MPI_Comm part;
    MPI_Comm_split(WORLD, 0, -rank, &part);
    double mine = i, sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, part);
    check(sum == mine * size);
    MPI_Comm_free(&part);
}
/* Every pair's first message. It is timed once, so give it first. */
static void first(int i) {
    for (int r = 1; r < size; r++) {
        MPI_Irecv(block(in, r), n, MPI_BYTE, after(-r), 8, WORLD, &reqs[2 * r - 2]);
        fill(block(out, r), i + r);
        MPI_Isend(block(out, r), n, MPI_BYTE, after(r), 8, WORLD, &reqs[2 * r - 1]);
    }
    MPI_Waitall(2 * size - 2, reqs, MPI_STATUSES_IGNORE);
    for (int r = 1; r < size; r++) filled(block(in, r), i + r);
}
