// Grids, graphs and distributed graphs give back what they were made from.
// ranks: 4
#include "check.h"

static void grids(void) {
    int dims[3] = {0, 3, 0}, periods[2], coords[2], source, dest, n;
    MPI_Dims_create(60, 3, dims);
    CHECK(dims[0] == 5 && dims[1] == 3 && dims[2] == 4);
    MPI_Comm grid, row;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){0, 1}, 0, &grid);
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK(dims[0] == 2 && !periods[0] && periods[1] && coords[0] == rank / 2 && coords[1] == rank % 2);
    MPI_Cart_shift(grid, 0, 1, &source, &dest);
    EQUAL(source, rank < 2 ? MPI_PROC_NULL : rank - 2);
    EQUAL(dest, rank < 2 ? rank + 2 : MPI_PROC_NULL);
    MPI_Cart_rank(grid, (int[]){1, -1}, &n);
    EQUAL(n, 3);
    FAILS(MPI_Cart_rank(grid, (int[]){2, 0}, &n), MPI_ERR_ARG);
    FAILS(MPI_Graphdims_get(grid, &n, &n), MPI_ERR_TOPOLOGY);
    MPI_Cart_sub(grid, (int[]){0, 1}, &row);
    MPI_Cart_get(row, 1, dims, periods, coords);
    CHECK(dims[0] == 2 && periods[0] && coords[0] == rank % 2);
    MPI_Comm_free(&row);
    MPI_Comm_free(&grid);

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){0}, 0, &grid);
    EQUAL(grid == MPI_COMM_NULL, rank == 3);
    if (rank < 3)
        MPI_Comm_free(&grid);
}

static void graph(void) {
    MPI_Comm star, copy;
    int n, neighbours[3];
    MPI_Graph_create(MPI_COMM_WORLD, 4, (int[]){3, 4, 5, 6}, (int[]){3, 1, 2, 0, 0, 0}, 0, &star);
    MPI_Comm_dup(star, &copy);
    MPI_Comm_free(&star);
    MPI_Topo_test(copy, &n);
    EQUAL(n, MPI_GRAPH);
    MPI_Graph_neighbors_count(copy, rank, &n);
    EQUAL(n, rank == 0 ? 3 : 1);
    MPI_Graph_neighbors(copy, 0, 3, neighbours);
    CHECK(neighbours[0] == 3 && neighbours[1] == 1 && neighbours[2] == 2);
    MPI_Comm_free(&copy);
}

static void distributed(void) {
    MPI_Comm ring;
    int in, out, weighted, source, dest, source_weight, dest_weight;
    // Rank 1 alone knows the ring.
    MPI_Dist_graph_create(MPI_COMM_WORLD, rank == 1 ? 4 : 0, (int[]){0, 1, 2, 3}, (int[]){1, 1, 1, 1}, (int[]){1, 2, 3, 0},
                          (int[]){10, 11, 12, 13}, MPI_INFO_NULL, 0, &ring);
    MPI_Dist_graph_neighbors_count(ring, &in, &out, &weighted);
    CHECK(in == 1 && out == 1 && weighted);
    MPI_Dist_graph_neighbors(ring, 1, &source, &source_weight, 1, &dest, &dest_weight);
    CHECK(source == (rank + 3) % 4 && source_weight == 10 + source && dest == (rank + 1) % 4 && dest_weight == 10 + rank);
    MPI_Comm_free(&ring);

    int *volatile none = MPI_UNWEIGHTED; // so that the compiler does not take it for an array
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &dest, none, 1, &source, none, MPI_INFO_NULL, 0, &ring);
    MPI_Dist_graph_neighbors_count(ring, &in, &out, &weighted);
    CHECK(!weighted);
    MPI_Dist_graph_neighbors(ring, 1, &in, none, 1, &out, none);
    CHECK(in == dest && out == source);
    MPI_Comm_free(&ring);
}

int main(void) {
    start();
    return_errors();
    grids();
    graph();
    distributed();
    return MPI_Finalize();
}
