// The operations give what C's own arithmetic does, and a program's operation sees its items where they lie.
// ranks: 1
#include "check.h"

#include <complex.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#define GIVES(T, type, op, x, y, want) \
    do { \
        T a = (x), b = (y), result = b; \
        MPI_Reduce_local(&a, &result, 1, type, op); \
        if (result != (T)(want)) \
            FAIL("%s of %s and %s as %s is wrong", #op, #x, #y, #type); \
    } while (0)

#define REAL(T, type, x, y) \
    GIVES(T, type, MPI_SUM, x, y, a + b); \
    GIVES(T, type, MPI_PROD, x, y, a * b); \
    GIVES(T, type, MPI_MIN, x, y, a < b ? a : b); \
    GIVES(T, type, MPI_MAX, x, y, a > b ? a : b)

#define INTEGER(T, type) \
    REAL(T, type, -3, 6); \
    GIVES(T, type, MPI_BAND, -3, 6, a & b); \
    GIVES(T, type, MPI_BOR, -3, 6, a | b); \
    GIVES(T, type, MPI_BXOR, -3, 6, a ^ b); \
    GIVES(T, type, MPI_LAND, 1, 2, 1); \
    GIVES(T, type, MPI_LOR, 0, 2, 1); \
    GIVES(T, type, MPI_LXOR, 1, 2, 0)

#define LOCATION(T, Index, type) \
    do { \
        struct { \
            T value; \
            Index index; \
        } a[] = {{1, 7}, {2, 7}, {3, 4}}, least[] = {{2, 5}, {1, 9}, {3, 5}}, most[] = {{2, 5}, {1, 9}, {3, 2}}; \
        MPI_Reduce_local(a, least, 3, type, MPI_MINLOC); \
        MPI_Reduce_local(a, most, 3, type, MPI_MAXLOC); \
        CHECK(least[0].value == 1 && least[0].index == 7 && least[1].index == 9 && least[2].index == 4); \
        CHECK(most[1].value == 2 && most[0].index == 5 && most[1].index == 7 && most[2].index == 2); \
    } while (0)

// any returns a long double with a full significand, whose products may overflow or be subnormal.
static long double any(void) {
    long double x = (rand() - RAND_MAX / 2) / (1.0L + rand());
    switch (rand() % 5) {
    case 0:
        return x * LDBL_MIN;
    case 1:
        return x * (LDBL_MAX / 0x1p32L);
    case 2:
        return x * LDBL_EPSILON;
    default:
        return x;
    }
}

static void predefined(void) {
    INTEGER(signed char, MPI_SIGNED_CHAR);
    INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    INTEGER(short, MPI_SHORT);
    INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    INTEGER(int, MPI_INT);
    INTEGER(unsigned, MPI_UNSIGNED);
    INTEGER(long, MPI_LONG);
    INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    INTEGER(int64_t, MPI_INT64_T);
    INTEGER(uint64_t, MPI_UINT64_T);
    REAL(MPI_Aint, MPI_AINT, -3, 6);
    REAL(float, MPI_FLOAT, 0.1f, -3);
    REAL(double, MPI_DOUBLE_PRECISION, 0.1, -3);
    for (int i = 0; i < 2000; i++) {
        REAL(long double, MPI_LONG_DOUBLE, any(), any());
    }
    GIVES(bool, MPI_C_BOOL, MPI_LXOR, true, false, true);
    GIVES(unsigned char, MPI_BYTE, MPI_BXOR, 3, 6, 5);
    GIVES(float complex, MPI_C_FLOAT_COMPLEX, MPI_PROD, 1 + 2 * I, 3 + 4 * I, -5 + 10 * I);
    GIVES(double complex, MPI_C_DOUBLE_COMPLEX, MPI_SUM, 1 + 2 * I, 3 + 4 * I, 4 + 6 * I);
    GIVES(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 + 4 * I, -5 + 10 * I);
    LOCATION(short, int, MPI_SHORT_INT);
    LOCATION(int, int, MPI_2INT);
    LOCATION(long, int, MPI_LONG_INT);
    LOCATION(float, int, MPI_FLOAT_INT);
    LOCATION(double, int, MPI_DOUBLE_INT);
    LOCATION(long double, int, MPI_LONG_DOUBLE_INT);
    LOCATION(double, double, MPI_2DOUBLE_PRECISION);
    if (on_gorun()) { // these depend on how MPICH was built
        REAL(__int128, MPI_INTEGER16, -((__int128)3 << 70) - 1, 0x123456789);
#ifdef __x86_64__
        for (int i = 0; i < 2000; i++) {
            REAL(__float128, MPI_REAL16, (__float128)any() / 3, (__float128)any() / 7);
        }
#endif
    }
}

static MPI_Datatype every_other;

static void append_digit(void *in, void *inout, int *count, MPI_Datatype *type) {
    CHECK(*type == every_other);
    for (int i = 0; i < 2 * *count; i += 2)
        ((int *)inout)[i] += 10 * ((int *)in)[i];
}

static void append_digit_c(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    append_digit(in, inout, &(int){(int)*count}, type);
}

static void the_programs(void) {
    MPI_Op ops[2];
    int commutative;
    MPI_Type_create_resized(MPI_INT, 0, 8, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Op_create(append_digit, 0, &ops[0]);
    MPI_Op_create_c(append_digit_c, 1, &ops[1]);
    for (int i = 0; i < 2; i++) {
        int in[] = {1, 2, 3}, inout[] = {4, 5, 6};
        MPI_Reduce_local(in, inout, 2, every_other, ops[i]);
        CHECK(inout[0] == 14 && inout[1] == 5 && inout[2] == 36);
        MPI_Op_commutative(ops[i], &commutative);
        EQUAL(commutative, i);
        MPI_Op_free(&ops[i]);
        CHECK(ops[i] == MPI_OP_NULL);
    }
    MPI_Op_commutative(MPI_SUM, &commutative);
    EQUAL(commutative, 1);
    MPI_Type_free(&every_other);
}

int main(void) {
    start();
    predefined();
    the_programs();
    return MPI_Finalize();
}
