// Bad arguments give their classes, and change nothing.
// ranks: 1
#include "check.h"

#define INTS(...) ((int[]){__VA_ARGS__})

int main(void) {
    enum { block = MPI_DISTRIBUTE_BLOCK, c = MPI_ORDER_C };
    MPI_Datatype t = MPI_INT, uncommitted;
    MPI_Op op = MPI_SUM;
    double x[2] = {0}, y[2] = {0};
    int position = 0, n;
    start();
    return_errors();
    FAILS(MPI_Type_free(&t), MPI_ERR_TYPE);
    CHECK(t == MPI_INT);
    FAILS(MPI_Type_contiguous(-1, MPI_INT, &t), MPI_ERR_COUNT);
    FAILS(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &t), MPI_ERR_TYPE);
    FAILS(MPI_Type_vector(1, -1, 1, MPI_INT, &t), MPI_ERR_COUNT);
    FAILS(MPI_Type_indexed(2, INTS(1, -1), INTS(0, 1), MPI_INT, &t), MPI_ERR_COUNT);
    FAILS(MPI_Type_create_struct(1, INTS(1), (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_DATATYPE_NULL}, &t), MPI_ERR_TYPE);
    FAILS(MPI_Type_create_subarray(1, INTS(4), INTS(1), INTS(2), 1234, MPI_INT, &t), MPI_ERR_ARG);
    FAILS(MPI_Type_create_darray(2, 0, 1, INTS(9), INTS(block), INTS(4), INTS(2), c, MPI_INT, &t), MPI_ERR_ARG);
    FAILS(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &t), MPI_ERR_ARG);

    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    FAILS(MPI_Pack(x, 1, uncommitted, y, sizeof y, &position, MPI_COMM_SELF), MPI_ERR_TYPE);
    FAILS(MPI_Pack_size(-1, MPI_INT, MPI_COMM_SELF, &n), MPI_ERR_COUNT);

    FAILS(MPI_Op_free(&op), MPI_ERR_OP);
    FAILS(MPI_Reduce_local(x, y, 1, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP);
    FAILS(MPI_Reduce_local(x, y, 1, MPI_DOUBLE, MPI_MINLOC), MPI_ERR_OP);
    FAILS(MPI_Reduce_local(x, y, 1, MPI_C_DOUBLE_COMPLEX, MPI_MAX), MPI_ERR_OP);
    FAILS(MPI_Reduce_local(x, x, 1, MPI_DOUBLE, MPI_SUM), MPI_ERR_BUFFER);
    FAILS(MPI_Reduce_local(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM), MPI_ERR_BUFFER);

    if (on_gorun()) { // MPICH does not check these, or not by these classes
        FAILS(MPI_Type_create_subarray(1, INTS(4), INTS(3), INTS(2), c, MPI_INT, &t), MPI_ERR_ARG);
        FAILS(MPI_Type_create_darray(3, 0, 1, INTS(9), INTS(block), INTS(5), INTS(2), c, MPI_INT, &t), MPI_ERR_ARG);
        FAILS(MPI_Pack(x, 2, MPI_DOUBLE, y, 15, &position, MPI_COMM_SELF), MPI_ERR_ARG);
        FAILS(MPI_Unpack(x, 15, &position, y, 2, MPI_DOUBLE, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
        EQUAL(position, 0);
        FAILS(MPI_Pack(NULL, 1, MPI_INT, y, sizeof y, &position, MPI_COMM_SELF), MPI_ERR_BUFFER);
        FAILS(MPI_Pack_c(x, 1LL << 62, MPI_INT, y, sizeof y, &(MPI_Count){0}, MPI_COMM_SELF), MPI_ERR_COUNT);
        FAILS(MPI_Pack_external_size("other", 1, MPI_INT, &(MPI_Aint){0}), MPI_ERR_UNSUPPORTED_DATAREP);
        FAILS(MPI_Type_contiguous_c(1LL << 62, MPI_INT, &t), MPI_ERR_ARG);
        FAILS(MPI_Type_vector_c(2, 1, 1LL << 62, MPI_INT, &t), MPI_ERR_ARG);
        FAILS(MPI_Type_get_contents(uncommitted, 0, 0, 1, &n, NULL, &t), MPI_ERR_ARG);
        FAILS(MPI_Type_get_contents(MPI_INT, 1, 0, 1, &n, NULL, &t), MPI_ERR_TYPE);
        FAILS(MPI_Reduce_local(x, y, 1, MPI_DOUBLE, MPI_REPLACE), MPI_ERR_OP);
        MPI_Type_contiguous_c(1, MPI_INT, &t);
        FAILS(MPI_Type_get_envelope(t, &n, &n, &n, &n), MPI_ERR_TYPE);
        MPI_Datatype freed = t;
        MPI_Type_free(&t);
        FAILS(MPI_Type_size(freed, &n), MPI_ERR_TYPE);
    }
    MPI_Type_free(&uncommitted);
    return MPI_Finalize();
}
