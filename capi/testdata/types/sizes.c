// Sizes and counts are the same however often they are asked for, and a handle that is used again has its new type's.
// ranks: 1
#include "check.h"

static int size_of(MPI_Datatype type) {
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

static int count_of(MPI_Count bytes, MPI_Datatype type) {
    MPI_Status status;
    int count;
    MPI_Status_set_elements_c(&status, MPI_BYTE, bytes);
    MPI_Status_set_cancelled(&status, 0);
    MPI_Get_count(&status, type, &count);
    return count;
}

int main(void) {
    start();
    return_errors();
    for (int turn = 1; turn <= 3; turn++) {
        EQUAL(size_of(MPI_INT), sizeof(int));
        EQUAL(size_of(MPI_LONG_DOUBLE), sizeof(long double));
        EQUAL(size_of(MPI_DOUBLE_INT), sizeof(double) + sizeof(int));
        EQUAL(count_of(0, MPI_DOUBLE), 0);
        EQUAL(count_of(24, MPI_DOUBLE), 3);
        EQUAL(count_of(25, MPI_DOUBLE), MPI_UNDEFINED);
        EQUAL(count_of(3LL << 30, MPI_DOUBLE), 3 << 27);
        EQUAL(count_of((4LL << 30) + 8, MPI_DOUBLE), (4 << 27) + 1);
        EQUAL(count_of(3LL << 30, MPI_BYTE), MPI_UNDEFINED);
        FAILS(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE);
        FAILS(MPI_Type_size(MPI_INT, NULL), MPI_ERR_ARG);

        MPI_Datatype row;
        MPI_Type_contiguous(turn, MPI_SHORT, &row);
        MPI_Type_commit(&row);
        EQUAL(size_of(row), 2 * turn);
        EQUAL(count_of(12, row), 6 / turn);
        MPI_Type_free(&row);
    }
    return MPI_Finalize();
}
