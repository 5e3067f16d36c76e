// Datatypes describe messages of any length, with MPI_BOTTOM and backwards too, and a reduction outlives their handles.
#include "check.h"

enum { rows = 40000 };

static int matrix[rows][3], column[rows];

// A long column is received backwards into another, which has room for one more.
static void columns(void) {
    MPI_Datatype down, up;
    MPI_Status status;
    int n;
    MPI_Type_vector(rows - 1, 1, 3, MPI_INT, &down);
    MPI_Type_vector(rows, 1, -3, MPI_INT, &up);
    MPI_Type_commit(&down);
    MPI_Type_commit(&up);
    for (int i = 0; i < rows; i++)
        matrix[i][0] = i + rank, matrix[i][1] = matrix[i][2] = -1;
    MPI_Sendrecv(&matrix[0][0], 1, down, 1 - rank, 0, &matrix[rows - 1][2], 1, up, 1 - rank, 0, MPI_COMM_WORLD, &status);
    MPI_Get_elements(&status, up, &n);
    EQUAL(n, rows - 1);
    for (int i = 0; i < rows; i++) {
        EQUAL(matrix[i][1], -1);
        EQUAL(matrix[i][2], i == 0 ? -1 : rows - 1 - i + 1 - rank);
    }
    MPI_Type_free(&down);
    MPI_Type_free(&up);
}

// A receive reaches from static memory to the stack, across an allocation that is freed while it waits.
static void across_the_address_space(void) {
    MPI_Datatype t;
    MPI_Request request;
    MPI_Aint at[2];
    int local = 0, *between;
    MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &between);
    MPI_Get_address(&local, &at[0]);
    MPI_Get_address(column, &at[1]);
    MPI_Type_create_hindexed(2, (int[]){1, 2}, at, MPI_INT, &t);
    MPI_Type_commit(&t);
    MPI_Irecv(MPI_BOTTOM, 1, t, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Type_free(&t);
    MPI_Free_mem(between);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send((int[]){7, 8, 9}, 3, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(local == 7 && column[0] == 8 && column[1] == 9);
}

static void append_digit(void *in, void *inout, int *count, MPI_Datatype *type) {
    MPI_Aint lb, extent;
    MPI_Type_get_extent(*type, &lb, &extent);
    EQUAL(extent, sizeof matrix[0]);
    for (int i = 0; i < 3 * *count; i += 3)
        ((int *)inout)[i + 1] += 10 * ((int *)in)[i + 1];
}

static void freed_while_reducing(void) {
    MPI_Datatype middle;
    MPI_Request request;
    MPI_Op op;
    MPI_Type_create_subarray(1, (int[]){3}, (int[]){1}, (int[]){1}, MPI_ORDER_C, MPI_INT, &middle);
    MPI_Type_commit(&middle);
    MPI_Op_create(append_digit, 0, &op);
    for (int i = 0; i < rows; i++)
        matrix[i][0] = matrix[i][2] = -1, matrix[i][1] = i + rank;
    MPI_Iallreduce(MPI_IN_PLACE, matrix, rows, middle, op, MPI_COMM_WORLD, &request);
    MPI_Type_free(&middle);
    MPI_Op_free(&op);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < rows; i++)
        CHECK(matrix[i][0] == -1 && matrix[i][1] == 11 * i + 1 && matrix[i][2] == -1);
}

int main(void) {
    start();
    columns();
    across_the_address_space();
    freed_while_reducing();
    return MPI_Finalize();
}
