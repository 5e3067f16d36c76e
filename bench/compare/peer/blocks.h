/* Derived datatypes and MPI_Issend, for yardstick.c. ../yardstick/blocks.go does the same work, and says what that is. */
static MPI_Datatype shifted;
static size_t first_shifted, last_shifted;

static void commit_shifted(size_t first, size_t last) { MPI_Type_commit(&shifted); first_shifted = first; last_shifted = last; }
static void open_vector(void) {
    MPI_Type_vector(n / 8, 1, ROW, MPI_DOUBLE, &shifted);
    commit_shifted(1, (size_t)(n / 8 - 1) * ROW + 1);
}
static void open_subarray(void) {
    int sizes[] = {n / 8, ROW}, part[] = {n / 8 < ROW / 2 ? 1 : n / 8 / (ROW / 2), ROW / 2}, from[] = {0, 4};
    MPI_Type_create_subarray(2, sizes, part, from, MPI_ORDER_C, MPI_DOUBLE, &shifted);
    commit_shifted(from[1], (size_t)(part[0] - 1) * ROW + from[1] + part[1] - 1);
}
static void open_pick(void) {
    int m = n / 8, *indices = malloc(m * sizeof *indices);
    for (int k = 0; k < m; k++) indices[k] = k * ROW + ((uint32_t)k * 2654435761u >> 28);
    MPI_Type_create_indexed_block(m, 1, indices, MPI_DOUBLE, &shifted);
    commit_shifted(indices[0], indices[m - 1]);
    free(indices);
}
/* The datatype counts from the element at base. */
static void shift(int i, int base, int blocking) {
    double *from = (double *)out, *into = (double *)in;
    from[first_shifted] = from[last_shifted] = i;
    MPI_Irecv(into + base, 1, shifted, after(-1), 9, WORLD, &reqs[0]);
    if (blocking) MPI_Send(from + base, 1, shifted, after(1), 9, WORLD);
    else MPI_Isend(from + base, 1, shifted, after(1), 9, WORLD, &reqs[1]);
    MPI_Waitall(2 - blocking, reqs, MPI_STATUSES_IGNORE);
    check(into[first_shifted] == i && into[last_shifted] == i);
}
static void vector(int i) { shift(i, 1, 0); }
static void subarray(int i) { shift(i, 0, 1); }
static void pick(int i) { shift(i, 0, 0); }

static void issend(int i) {
    MPI_Irecv(in, n, MPI_BYTE, after(-1), 10, WORLD, &reqs[0]);
    stamp(out, i);
    MPI_Issend(out, n, MPI_BYTE, after(1), 10, WORLD, &reqs[1]);
    MPI_Waitall(2, reqs, MPI_STATUSES_IGNORE);
    stamped(in, i);
}

/* The halo has two ways, both with subarray types: persistent requests, and MPI_Neighbor_alltoallw. The faster one is timed. */
enum { AROUND = 26 };
static struct {
    int side, edge, here[3], corners[8], probes[AROUND + 1], sources[AROUND + 1], ones[AROUND], collective;
    double *cells;
    MPI_Comm grid, graph;
    MPI_Datatype leaving[AROUND], coming[AROUND];
    MPI_Aint zeros[AROUND], addresses[AROUND];
    MPI_Request requests[2 * AROUND];
} cube;

static int cube_origin(int cell, int *offset) {
    int coords[3], source;
    *offset = 0;
    for (int dim = 0, stride = cube.edge * cube.edge; dim < 3; dim++, stride /= cube.edge) {
        int at = cell / stride % cube.edge - 1 + cube.side;
        coords[dim] = cube.here[dim] + at / cube.side - 1;
        *offset += (at % cube.side + 1) * stride;
    }
    MPI_Cart_rank(cube.grid, coords, &source);
    return source;
}
static void cube_exchange(void) {
    if (cube.collective) { /* the one buffer goes by two names, since a library may refuse it as an alias */
        MPI_Neighbor_alltoallw(cube.cells, cube.ones, cube.zeros, cube.leaving, MPI_BOTTOM, cube.ones, cube.addresses, cube.coming, cube.graph);
        return;
    }
    MPI_Startall(2 * AROUND, cube.requests);
    MPI_Waitall(2 * AROUND, cube.requests, MPI_STATUSES_IGNORE);
}
static int cube_is_exchanged_whole(void) {
    int cells = cube.edge * cube.edge * cube.edge, right = 1, offset;
    for (int cell = 0; cell < cells; cell++) cube.cells[cell] = (double)cell * size + rank;
    cube_exchange();
    for (int cell = 0; cell < cells; cell++) {
        int source = cube_origin(cell, &offset);
        right &= cube.cells[cell] == (double)offset * size + source;
    }
    return right;
}
static void ghosts(int i) {
    for (int k = 0; k < 8; k++) cube.cells[cube.corners[k]] = i + rank;
    cube_exchange();
    for (int k = 0; k <= AROUND; k++) check(cube.cells[cube.probes[k]] == i + cube.sources[k]);
}
static void cube_plan(void) {
    int side = cube.side, sizes[] = {cube.edge, cube.edge, cube.edge}, dests[AROUND], sources[AROUND];
    for (int k = 0; k < AROUND; k++) {
        int code = k + (k >= AROUND / 2), way[] = {code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1}, part[3], from[3], to[3], ahead[3], behind[3];
        for (int dim = 0; dim < 3; dim++) {
            part[dim] = way[dim] ? 1 : side;
            from[dim] = way[dim] > 0 ? side : 1;
            to[dim] = way[dim] > 0 ? 0 : way[dim] < 0 ? side + 1 : 1;
            ahead[dim] = cube.here[dim] + way[dim];
            behind[dim] = cube.here[dim] - way[dim];
        }
        MPI_Cart_rank(cube.grid, ahead, &dests[k]);
        MPI_Cart_rank(cube.grid, behind, &sources[k]);
        MPI_Type_create_subarray(3, sizes, part, from, MPI_ORDER_C, MPI_DOUBLE, &cube.leaving[k]);
        MPI_Type_create_subarray(3, sizes, part, to, MPI_ORDER_C, MPI_DOUBLE, &cube.coming[k]);
        MPI_Type_commit(&cube.leaving[k]);
        MPI_Type_commit(&cube.coming[k]);
        MPI_Recv_init(cube.cells, 1, cube.coming[k], sources[k], k, cube.grid, &cube.requests[k]);
        MPI_Send_init(cube.cells, 1, cube.leaving[k], dests[k], k, cube.grid, &cube.requests[AROUND + k]);
        MPI_Get_address(cube.cells, &cube.addresses[k]);
        cube.ones[k] = 1;
    }
    MPI_Dist_graph_create_adjacent(WORLD, AROUND, sources, cube.ones, AROUND, dests, cube.ones, MPI_INFO_NULL, 0, &cube.graph);
}
static double timed(void (*step)(int), int steps);
static void cube_choose_way(void) {
    enum { TRIES = 3 };
    double least[2] = {1e9, 1e9};
    int steps = 1;
    for (cube.collective = 0; cube.collective < 2; cube.collective++) check(cube_is_exchanged_whole());
    for (cube.collective = 0; timed(ghosts, steps) < 0.004;) steps *= 2;
    for (int k = 0; k < 2 * TRIES; k++) {
        cube.collective = k % 2;
        double t = timed(ghosts, steps);
        if (t < least[k % 2]) least[k % 2] = t;
    }
    cube.collective = least[1] < least[0];
}
static void open_ghosts(void) {
    int dims[3] = {0}, wraps[] = {1, 1, 1}, side = 1, offset;
    while ((side + 1) * (side + 1) <= n / 8) side++;
    int edge = side + 2, begin[] = {0, 1, side + 1};
    cube.side = side;
    cube.edge = edge;
    cube.cells = malloc((size_t)edge * edge * edge * sizeof *cube.cells);
    MPI_Dims_create(size, 3, dims);
    MPI_Cart_create(WORLD, 3, dims, wraps, 0, &cube.grid);
    MPI_Cart_coords(cube.grid, rank, 3, cube.here);
    for (int k = 0; k < 8; k++) cube.corners[k] = ((1 + k / 4 * (side - 1)) * edge + 1 + k / 2 % 2 * (side - 1)) * edge + 1 + k % 2 * (side - 1);
    for (int k = 0; k <= AROUND; k++) {
        cube.probes[k] = (begin[k / 9] * edge + begin[k / 3 % 3]) * edge + begin[k % 3];
        cube.sources[k] = cube_origin(cube.probes[k], &offset);
    }
    cube_plan();
    cube_choose_way();
}
static void close_ghosts(void) {
    for (int k = 0; k < 2 * AROUND; k++) MPI_Request_free(&cube.requests[k]);
    for (int k = 0; k < AROUND; k++) { MPI_Type_free(&cube.leaving[k]); MPI_Type_free(&cube.coming[k]); }
    MPI_Comm_free(&cube.graph);
    MPI_Comm_free(&cube.grid);
    free(cube.cells);
}

static void open_blocks(void (*step)(int)) {
    if (step == vector) open_vector();
    if (step == subarray) open_subarray();
    if (step == pick) open_pick();
    if (step == ghosts) open_ghosts();
}
static void close_blocks(void (*step)(int)) {
    if (step == vector || step == subarray || step == pick) MPI_Type_free(&shifted);
    if (step == ghosts) close_ghosts();
}
