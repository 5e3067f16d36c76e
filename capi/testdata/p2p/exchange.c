// The four forms of MPI_Sendrecv shift data along a line of ranks, whose ends have MPI_PROC_NULL for a neighbour.
// ranks: 3
#include "check.h"

enum { LONG = 100000 };
static int out[2 * LONG], in[2 * LONG];

static void shift(int form, int count, int stride) {
    int next = rank + 1 < size ? rank + 1 : MPI_PROC_NULL, previous = rank > 0 ? rank - 1 : MPI_PROC_NULL, got;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < count * stride; i++)
        in[i] = out[i] = i + rank;
    if (form == 0)
        MPI_Sendrecv(out, 1, type, next, 3, in, 1, type, previous, 3, MPI_COMM_WORLD, &status);
    else if (form == 1)
        MPI_Sendrecv_replace(in, 1, type, next, 3, previous, 3, MPI_COMM_WORLD, &status);
    else if (form == 2)
        MPI_Isendrecv(out, 1, type, next, 3, in, 1, type, previous, 3, MPI_COMM_WORLD, &request);
    else
        MPI_Isendrecv_replace(in, 1, type, next, 3, previous, 3, MPI_COMM_WORLD, &request);
    if (form >= 2)
        MPI_Wait(&request, &status);
    for (int i = 0; i < count * stride; i++)
        EQUAL(in[i], i + rank - (rank > 0 && i % stride == 0));
    if (form < 2 || on_gorun()) { // MPICH leaves the status of MPI_Isendrecv empty
        MPI_Get_count(&status, MPI_INT, &got);
        EQUAL(got, rank > 0 ? count : 0);
        EQUAL(status.MPI_SOURCE, previous);
        EQUAL(status.MPI_TAG, rank > 0 ? 3 : MPI_ANY_TAG);
    }
    MPI_Type_free(&type);
}

int main(void) {
    start();
    for (int form = 0; form < 4; form++) {
        for (int stride = 1; stride <= (form < 2 || on_gorun() ? 2 : 1); stride++) {
            shift(form, 2, stride);
            shift(form, LONG, stride);
        }
    }
    return MPI_Finalize();
}
