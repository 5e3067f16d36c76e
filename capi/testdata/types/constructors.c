// Each constructor packs the elements that the standard says, and has its bounds.
// ranks: 1
#include "check.h"

#include <stddef.h>

enum { cells = 256, origin = 128 };

// picks checks which ints of an array count items take, from its middle on, and the type's bounds in ints. It frees the type.
static void picks(int line, MPI_Datatype type, int count, int lb, int extent, int n, const int *want) {
    int array[cells], packed[cells], position = 0, bytes;
    MPI_Aint got_lb, got_extent;
    for (int i = 0; i < cells; i++)
        array[i] = i - origin;
    MPI_Type_commit(&type);
    MPI_Type_get_extent(type, &got_lb, &got_extent);
    if (got_lb != 4 * lb || got_extent != 4 * extent)
        FAIL("line %d: the bounds are %ld and %ld", line, (long)got_lb, (long)got_extent);
    MPI_Pack_size(count, type, MPI_COMM_SELF, &bytes);
    MPI_Pack(array + origin, count, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    if (position != 4 * n || bytes < position || memcmp(packed, want, position) != 0)
        FAIL("line %d: the wrong %d bytes were packed", line, position);
    memset(array, 0, sizeof array);
    position = 0;
    MPI_Unpack(packed, 4 * n, &position, array + origin, count, type, MPI_COMM_SELF);
    for (int i = 0; i < n; i++) {
        EQUAL(array[origin + want[i]], want[i]);
        array[origin + want[i]] = 0;
    }
    for (int i = 0; i < cells; i++)
        EQUAL(array[i], 0);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})
#define PICKS(count, lb, extent, ...) picks(__LINE__, t, count, lb, extent, LENGTH(INTS(__VA_ARGS__)), INTS(__VA_ARGS__))

static void blocks(void) {
    MPI_Datatype t, inner;
    MPI_Type_contiguous(2, MPI_INT, &t);
    PICKS(2, 0, 2, 0, 1, 2, 3);
    MPI_Type_vector(2, 2, 3, MPI_INT, &t);
    PICKS(2, 0, 5, 0, 1, 3, 4, 5, 6, 8, 9);
    MPI_Type_vector_c(3, 1, -2, MPI_INT, &t);
    PICKS(2, -4, 5, 0, -2, -4, 5, 3, 1);
    MPI_Type_create_hvector(2, 1, 12, MPI_INT, &t);
    PICKS(1, 0, 4, 0, 3);
    MPI_Type_indexed(3, INTS(2, 0, 1), INTS(4, 99, -1), MPI_INT, &t);
    PICKS(2, -1, 7, 4, 5, -1, 11, 12, 6);
    MPI_Type_create_hindexed_c(2, COUNTS(1, 2), COUNTS(20, 4), MPI_INT, &t);
    PICKS(1, 1, 5, 5, 1, 2);
    MPI_Type_create_indexed_block(3, 1, INTS(7, 2, 4), MPI_INT, &t);
    PICKS(2, 2, 6, 7, 2, 4, 13, 8, 10);
    MPI_Type_create_hindexed_block(2, 2, AINTS(16, 0), MPI_INT, &t);
    PICKS(1, 0, 6, 4, 5, 0, 1);
    MPI_Type_create_resized(MPI_INT, 4, -12, &t);
    PICKS(3, 1, -3, 0, -3, -6);

    // A type outlives those that it was made from.
    MPI_Type_vector(2, 1, 3, MPI_INT, &inner);
    MPI_Type_create_resized(inner, 0, 4, &t);
    MPI_Type_free(&inner);
    MPI_Type_dup(t, &inner);
    PICKS(3, 0, 1, 0, 3, 1, 4, 2, 5);
    MPI_Type_create_struct(2, INTS(2, 1), AINTS(0, -16), (MPI_Datatype[]){inner, inner}, &t);
    MPI_Type_free(&inner);
    PICKS(1, -4, 6, 0, 3, 1, 4, -4, -1);
}

static void arrays(void) {
    enum { block = MPI_DISTRIBUTE_BLOCK, cyclic = MPI_DISTRIBUTE_CYCLIC, none = MPI_DISTRIBUTE_NONE, any = MPI_DISTRIBUTE_DFLT_DARG };
    MPI_Datatype t;
    MPI_Type_create_subarray(2, INTS(3, 4), INTS(2, 2), INTS(1, 1), MPI_ORDER_C, MPI_INT, &t);
    PICKS(2, 0, 12, 5, 6, 9, 10, 17, 18, 21, 22);
    MPI_Type_create_subarray_c(2, COUNTS(3, 4), COUNTS(2, 2), COUNTS(1, 1), MPI_ORDER_FORTRAN, MPI_INT, &t);
    PICKS(1, 0, 12, 4, 5, 7, 8);
    MPI_Type_create_darray(2, 1, 1, INTS(11), INTS(cyclic), INTS(2), INTS(2), MPI_ORDER_C, MPI_INT, &t);
    PICKS(1, 0, 11, 2, 3, 6, 7, 10);
    MPI_Type_create_darray(4, 2, 2, INTS(3, 4), INTS(block, cyclic), INTS(any, any), INTS(2, 2), MPI_ORDER_C, MPI_INT, &t);
    PICKS(1, 0, 12, 8, 10);
    MPI_Type_create_darray(4, 2, 2, INTS(3, 4), INTS(block, cyclic), INTS(any, any), INTS(2, 2), MPI_ORDER_FORTRAN, MPI_INT, &t);
    PICKS(1, 0, 12, 2, 8);
    MPI_Type_create_darray_c(2, 1, 2, COUNTS(2, 4), INTS(none, block), INTS(any, 3), INTS(1, 2), MPI_ORDER_C, MPI_INT, &t);
    PICKS(1, 0, 8, 3, 7);
    MPI_Type_create_darray(3, 2, 1, INTS(4), INTS(block), INTS(any), INTS(3), MPI_ORDER_C, MPI_INT, &t);
    picks(__LINE__, t, 1, 0, 4, 0, INTS(0));
}

static void padding_and_absolute_addresses(void) {
    struct item {
        double x;
        char c;
    };
    static double far = 1.5;
    char near = 'n', packed[16];
    MPI_Datatype t, members[] = {MPI_DOUBLE, MPI_CHAR};
    MPI_Aint lb, extent, at[2];
    int position = 0;

    MPI_Type_create_struct(2, INTS(1, 1), AINTS(0, offsetof(struct item, c)), members, &t);
    MPI_Type_get_extent(t, &lb, &extent);
    EQUAL(extent, sizeof(struct item));
    MPI_Type_get_true_extent(t, &lb, &extent);
    EQUAL(extent, 9);
    MPI_Type_free(&t);

    MPI_Get_address(&far, &at[0]);
    MPI_Get_address(&near, &at[1]);
    MPI_Type_create_struct(2, INTS(1, 1), at, members, &t);
    MPI_Type_commit(&t);
    MPI_Pack(MPI_BOTTOM, 1, t, packed, sizeof packed, &position, MPI_COMM_SELF);
    far = near = 0, position = 0;
    MPI_Unpack(packed, sizeof packed, &position, MPI_BOTTOM, 1, t, MPI_COMM_SELF);
    CHECK(far == 1.5 && near == 'n');
    MPI_Type_free(&t);
}

static void large_sizes(void) {
    MPI_Datatype t;
    MPI_Count bytes, lb, extent;
    int small;
    MPI_Type_vector_c(5LL << 30, 1, 2, MPI_SHORT, &t);
    MPI_Type_size_c(t, &bytes);
    EQUAL(bytes, 10LL << 30);
    MPI_Type_size(t, &small);
    EQUAL(small, MPI_UNDEFINED);
    MPI_Type_get_extent_c(t, &lb, &extent);
    EQUAL(extent, (20LL << 30) - 2);
    MPI_Type_free(&t);
}

#ifdef MPI_UB
static void removed_calls(void) {
    MPI_Datatype t, marked;
    MPI_Aint bound;
    MPI_Type_struct(3, INTS(1, 1, 1), AINTS(-4, 0, 8), (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &marked);
    MPI_Type_lb(marked, &bound);
    EQUAL(bound, -4);
    MPI_Type_ub(marked, &bound);
    EQUAL(bound, 8);
    MPI_Type_extent(marked, &bound);
    EQUAL(bound, 12);
    MPI_Type_hvector(2, 2, 40, marked, &t);
    PICKS(1, -1, 16, 0, 3, 10, 13);
    MPI_Type_hindexed(1, INTS(2), AINTS(4), marked, &t);
    PICKS(1, 0, 6, 1, 4);
    MPI_Type_free(&marked);
}
#endif

int main(void) {
    start();
    blocks();
    arrays();
    padding_and_absolute_addresses();
    large_sizes();
#ifdef MPI_UB
    removed_calls();
#endif
    return MPI_Finalize();
}
