// A status counts items and basic elements, and external32 has the standard's bytes.
// ranks: 1
#include "check.h"

#include <stddef.h>

struct item {
    short tag;
    long n;
    double x[2];
    long double wide;
};

static void counts(MPI_Datatype item, int bytes, int want_items, int want_elements) {
    MPI_Status status;
    int n;
    MPI_Status_set_elements(&status, MPI_BYTE, bytes);
    MPI_Get_count(&status, item, &n);
    EQUAL(n, want_items);
    MPI_Get_elements(&status, item, &n);
    EQUAL(n, want_elements);
}

// external32 checks the bytes of count items, and that they come back into a buffer of zeros.
static void external32(const void *items, void *back, int count, MPI_Datatype type, const char *want) {
    unsigned char packed[128];
    char got[2 * sizeof packed + 1];
    MPI_Aint bytes, position = 0;
    MPI_Pack_external_size("external32", count, type, &bytes);
    MPI_Pack_external("external32", items, count, type, packed, bytes, &position);
    EQUAL(position, bytes);
    for (int i = 0; i < bytes; i++)
        sprintf(got + 2 * i, "%02x", packed[i]);
    if (strcmp(got, want) != 0)
        FAIL("%s was packed, and not %s", got, want);
    position = 0;
    MPI_Unpack_external("external32", packed, bytes, &position, back, count, type);
    EQUAL(position, bytes);
}

#define EXTERNAL32(T, type, x, y, want) \
    do { \
        T items[] = {x, y}, back[2] = {0}; \
        external32(items, back, 2, type, want); \
        CHECK(back[0] == items[0] && back[1] == items[1]); \
    } while (0)

int main(void) {
    MPI_Datatype item, empty, members[] = {MPI_SHORT, MPI_LONG, MPI_DOUBLE, MPI_LONG_DOUBLE};
    MPI_Aint at[] = {0, offsetof(struct item, n), offsetof(struct item, x), offsetof(struct item, wide)};
    MPI_Status status;
    MPI_Count large;
    int n;
    start();
    MPI_Type_create_struct(4, (int[]){1, 1, 2, 1}, at, members, &item);
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&item);
    MPI_Type_commit(&empty);

    counts(item, 84, 2, 10);
    counts(item, 42 + 18, MPI_UNDEFINED, 8);
    counts(MPI_INT, 6, MPI_UNDEFINED, MPI_UNDEFINED);
    counts(MPI_DOUBLE_INT, 24, 2, 4);
    counts(empty, 0, 0, 0);

    MPI_Status_set_elements_c(&status, MPI_INT, 3LL << 31);
    MPI_Get_count(&status, MPI_INT, &n);
    EQUAL(n, MPI_UNDEFINED);
    MPI_Get_elements_c(&status, MPI_INT, &large);
    EQUAL(large, 3LL << 31);
    if (on_gorun()) { // MPICH takes the number for one of items
        MPI_Status_set_elements(&status, item, 7);
        MPI_Get_elements(&status, item, &n);
        EQUAL(n, 7);
    }

    EXTERNAL32(short, MPI_SHORT, 0x102, -2, "0102fffe");
    EXTERNAL32(long, MPI_LONG, 0x102, -2, "00000102fffffffe");
    EXTERNAL32(double, MPI_DOUBLE, 1, -2, "3ff0000000000000c000000000000000");
    if (on_gorun()) { // MPICH crashes on this
        struct item one = {1, -2, {1, -2}, -2.5L}, back = {0};
        external32(&one, &back, 1, item, "0001fffffffe3ff0000000000000c000000000000000c0004000000000000000000000000000");
        CHECK(back.tag == 1 && back.n == -2 && back.x[1] == -2 && back.wide == -2.5L);
    }
    MPI_Type_free(&item);
    MPI_Type_free(&empty);
    return MPI_Finalize();
}
