// Communicators tell of their groups and topologies, however they were made.
#include "check.h"

static void from_groups(void) {
    MPI_Group world, own, other, remote;
    MPI_Comm inter;
    int likeness, got;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &own);
    MPI_Group_excl(world, 1, &rank, &other);
    MPI_Intercomm_create_from_groups(own, 0, other, 0, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    MPI_Comm_remote_group(inter, &remote);
    MPI_Group_compare(remote, other, &likeness);
    EQUAL(likeness, MPI_IDENT);
    MPI_Allreduce(&rank, &got, 1, MPI_INT, MPI_SUM, inter);
    EQUAL(got, 1 - rank);
    MPI_Comm_free(&inter);
}

static void with_info(void) {
    MPI_Info info;
    MPI_Comm copy;
    MPI_Request request;
    int likeness;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_idup_with_info(MPI_COMM_WORLD, info, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_set_info(copy, info);
    MPI_Info_free(&info);
    MPI_Comm_compare(copy, MPI_COMM_WORLD, &likeness);
    EQUAL(likeness, MPI_CONGRUENT);
    MPI_Comm_disconnect(&copy);
    CHECK(copy == MPI_COMM_NULL);
}

static void topologies(void) {
    MPI_Comm grid, graph;
    int n, coords[2], index[2], edges[2];
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){1, 2}, (int[]){0, 1}, 0, &grid);
    MPI_Cartdim_get(grid, &n);
    EQUAL(n, 2);
    MPI_Cart_coords(grid, 1, 2, coords);
    CHECK(coords[0] == 0 && coords[1] == 1);
    MPI_Cart_map(MPI_COMM_WORLD, 1, (int[]){1}, (int[]){0}, &n);
    EQUAL(n, rank ? MPI_UNDEFINED : 0);
    MPI_Comm_free(&grid);

    MPI_Graph_create(MPI_COMM_WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &graph);
    MPI_Graph_get(graph, 2, 2, index, edges);
    CHECK(index[0] == 1 && index[1] == 2 && edges[0] == 1 && edges[1] == 0);
    MPI_Graph_map(MPI_COMM_WORLD, 2, index, edges, &n);
    EQUAL(n, rank);
    MPI_Comm_free(&graph);
}

int main(void) {
    start();
    from_groups();
    with_info();
    topologies();
    return MPI_Finalize();
}
