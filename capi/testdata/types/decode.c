// A datatype gives back the arguments that it was made from, and Fortran's kinds and the pairs are found.
// ranks: 1
#include "check.h"

#include <stdarg.h>

#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})

// made checks the contents of a type of MPI_INT, written as "integers | addresses | large counts |", and frees it.
__attribute__((format(printf, 3, 4))) static void made(MPI_Datatype t, int combiner, const char *format, ...) {
    MPI_Count ni, na, nc, nd, counts[16];
    MPI_Aint addresses[16];
    MPI_Datatype types[16];
    int integers[16], got_combiner, n = 0;
    char got[256], want[256];
    va_list values;
    va_start(values, format);
    vsnprintf(want, sizeof want, format, values);
    va_end(values);

    MPI_Type_get_envelope_c(t, &ni, &na, &nc, &nd, &got_combiner);
    EQUAL(got_combiner, combiner);
    MPI_Type_get_contents_c(t, ni, na, nc, nd, integers, addresses, counts, types);
    for (int i = 0; i <= ni; i++)
        n += i < ni ? sprintf(got + n, "%d ", integers[i]) : sprintf(got + n, "| ");
    for (int i = 0; i <= na; i++)
        n += i < na ? sprintf(got + n, "%ld ", (long)addresses[i]) : sprintf(got + n, "| ");
    for (int i = 0; i <= nc; i++)
        n += i < nc ? sprintf(got + n, "%ld ", (long)counts[i]) : sprintf(got + n, "|");
    if (strcmp(got, want) != 0)
        FAIL("the contents are %s, and should be %s", got, want);
    EQUAL(nd, combiner == MPI_COMBINER_STRUCT ? 2 : 1);
    CHECK(types[0] == MPI_INT && types[nd - 1] == MPI_INT);
    MPI_Type_free(&t);
}

#define MADE(call, combiner, ...) (call, made(t, MPI_COMBINER_##combiner, __VA_ARGS__))

static void contents(void) {
    enum { cyclic = MPI_DISTRIBUTE_CYCLIC, any = MPI_DISTRIBUTE_DFLT_DARG, c = MPI_ORDER_C };
    MPI_Datatype t, two[] = {MPI_INT, MPI_INT};
    MADE(MPI_Type_dup(MPI_INT, &t), DUP, "| | |");
    MADE(MPI_Type_contiguous(3, MPI_INT, &t), CONTIGUOUS, "3 | | |");
    MADE(MPI_Type_contiguous_c(3, MPI_INT, &t), CONTIGUOUS, "| | 3 |");
    MADE(MPI_Type_vector(3, 2, 5, MPI_INT, &t), VECTOR, "3 2 5 | | |");
    MADE(MPI_Type_create_hvector(3, 2, 40, MPI_INT, &t), HVECTOR, "3 2 | 40 | |");
    MADE(MPI_Type_create_hvector_c(3, 2, 40, MPI_INT, &t), HVECTOR, "| | 3 2 40 |");
    MADE(MPI_Type_indexed(2, INTS(1, 3), INTS(8, 4), MPI_INT, &t), INDEXED, "2 1 3 8 4 | | |");
    MADE(MPI_Type_create_hindexed(2, INTS(1, 3), AINTS(80, 4), MPI_INT, &t), HINDEXED, "2 1 3 | 80 4 | |");
    MADE(MPI_Type_create_indexed_block_c(2, 3, COUNTS(8, 4), MPI_INT, &t), INDEXED_BLOCK, "| | 2 3 8 4 |");
    MADE(MPI_Type_create_hindexed_block(2, 3, AINTS(80, 4), MPI_INT, &t), HINDEXED_BLOCK, "2 3 | 80 4 | |");
    MADE(MPI_Type_create_struct(2, INTS(1, 3), AINTS(80, 4), two, &t), STRUCT, "2 1 3 | 80 4 | |");
    MADE(MPI_Type_create_struct_c(2, COUNTS(1, 3), COUNTS(80, 4), two, &t), STRUCT, "| | 2 1 3 80 4 |");
    MADE(MPI_Type_create_resized(MPI_INT, -4, 12, &t), RESIZED, "| -4 12 | |");
    MADE(MPI_Type_create_subarray(1, INTS(9), INTS(3), INTS(2), c, MPI_INT, &t), SUBARRAY, "1 9 3 2 %d | | |", c);
    MADE(MPI_Type_create_subarray_c(1, COUNTS(9), COUNTS(3), COUNTS(2), c, MPI_INT, &t), SUBARRAY, "1 %d | | 9 3 2 |", c);
    MADE(MPI_Type_create_darray(3, 2, 1, INTS(9), INTS(cyclic), INTS(any), INTS(3), c, MPI_INT, &t), DARRAY,
         "3 2 1 9 %d %d 3 %d | | |", cyclic, any, c);
    MADE(MPI_Type_create_darray_c(3, 2, 1, COUNTS(9), INTS(cyclic), INTS(any), INTS(3), c, MPI_INT, &t), DARRAY,
         "3 2 1 %d %d 3 %d | | 9 |", cyclic, any, c);

    // A part that the program has freed can be decoded, each time that it is asked for.
    MPI_Datatype outer;
    MPI_Type_vector(3, 2, 5, MPI_INT, &t);
    MPI_Type_contiguous(2, t, &outer);
    MPI_Type_free(&t);
    for (int i = 0; i < 2; i++)
        MADE(MPI_Type_get_contents(outer, 1, 0, 1, INTS(0), NULL, &t), VECTOR, "3 2 5 | | |");
    MPI_Type_free(&outer);
}

static int size_of(MPI_Datatype t) {
    int bytes;
    MPI_Type_size(t, &bytes);
    return bytes;
}

static void predefined(void) {
    MPI_Datatype t, again;
    int ni, na, nd, combiner, integers[2];
    MPI_Type_get_envelope(MPI_DOUBLE_INT, &ni, &na, &nd, &combiner);
    CHECK(combiner == MPI_COMBINER_NAMED && ni + na + nd == 0);
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &ni);
    CHECK(strcmp(name, "MPI_C_COMPLEX") == 0); // of two synonyms, the one that other libraries give
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &t);
    EQUAL(size_of(t), 16);
    MPI_Type_create_f90_integer(5, &t);
    EQUAL(size_of(t), 4);
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &t);
    EQUAL(size_of(t), 8);
    MPI_Type_create_f90_real(7, 30, &t);
    MPI_Type_create_f90_real(7, 30, &again);
    CHECK(size_of(t) == 8 && t == again);
    MPI_Type_get_envelope(t, &ni, &na, &nd, &combiner);
    MPI_Type_get_contents(t, ni, na, nd, integers, NULL, NULL);
    CHECK(combiner == MPI_COMBINER_F90_REAL && integers[0] == 7 && integers[1] == 30);
    MPI_Type_get_value_index(MPI_SHORT, MPI_INT, &t);
    CHECK(t == MPI_SHORT_INT && size_of(t) == 6);
    MPI_Type_get_value_index(MPI_INT, MPI_FLOAT, &t);
    CHECK(t == MPI_DATATYPE_NULL);
    MPI_Type_get_value_index(MPI_FLOAT, MPI_INT64_T, &t);
    CHECK(t == MPI_DATATYPE_NULL);
}

int main(void) {
    start();
    contents();
    predefined();
    return MPI_Finalize();
}
