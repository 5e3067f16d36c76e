// Each block follows its own edge, where edges repeat, lead back to their rank, or lead nowhere.
#include "forms.h"

enum { EDGES = 6 };

static MPI_Datatype type;

// sources has the rank for each block that comes, and blocks says which of that rank's it is.
static void exchange(MPI_Comm comm, int n, const int *sources, const int *blocks) {
    int send[2 * EDGES], recv[2 * EDGES], ones[EDGES], displs[EDGES];
    MPI_Aint offsets[EDGES];
    MPI_Datatype types[EDGES];
    for (int i = 0; i < EDGES; i++)
        send[2 * i] = 10 * rank + i, ones[i] = 1, displs[i] = i, offsets[i] = 2 * i * sizeof(int), types[i] = MPI_INT;
    for (form = 0; form < FORMS; form++)
        for (int call = 0; call < 5; call++) {
            for (int i = 0; i < 2 * EDGES; i++)
                recv[i] = GAP;
            if (call == 0)
                CALL(Neighbor_allgather, Ineighbor_allgather, send, 1, MPI_INT, recv, 1, type, comm);
            else if (call == 1)
                CALL(Neighbor_allgatherv, Ineighbor_allgatherv, send, 1, type, recv, ones, displs, type, comm);
            else if (call == 2)
                CALL(Neighbor_alltoall, Ineighbor_alltoall, send, 1, type, recv, 1, type, comm);
            else if (call == 3)
                CALL(Neighbor_alltoallv, Ineighbor_alltoallv, send, ones, displs, type, recv, ones, displs, type, comm);
            else
                CALL(Neighbor_alltoallw, Ineighbor_alltoallw, send, ones, offsets, types, recv, ones, offsets, types, comm);
            for (int i = 0; i < EDGES; i++) {
                int want = i >= n || sources[i] == MPI_PROC_NULL ? GAP : 10 * sources[i] + (call < 2 ? 0 : blocks[i]);
                if (recv[2 * i] != want || recv[2 * i + 1] != GAP)
                    FAIL("call %d, form %d: block %d of %d is %d, but should be %d", call, form, i, n, recv[2 * i], want);
            }
        }
    MPI_Comm_free(&comm);
}

int main(void) {
    start();
    type = spaced(1, 2);
    int other = 1 - rank, none = MPI_PROC_NULL;
    MPI_Comm comm;

    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){2, 1, 1}, (int[]){1, 1, 0}, 0, &comm);
    exchange(comm, 6, (int[]){other, other, rank, rank, none, none}, (int[]){1, 0, 3, 2, 0, 0});
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){0}, 0, &comm);
    exchange(comm, 2, (int[]){rank ? 0 : none, rank ? none : 1}, (int[]){1, 0});

    MPI_Graph_create(MPI_COMM_WORLD, 2, (int[]){3, 6}, (int[]){1, 0, 1, 0, 1, 0}, 0, &comm);
    exchange(comm, 3, (int[]){other, rank, other}, (int[]){0, 1, 2});

    // An edge that leads one way.
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, (int[]){0}, (int[]){1}, other, (int[]){1}, (int[]){1}, MPI_INFO_NULL, 0, &comm);
    exchange(comm, rank, (int[]){0}, (int[]){0});

    MPI_Type_free(&type);
    return MPI_Finalize();
}
