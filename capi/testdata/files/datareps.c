// Data and views take the sizes of their representation. MPICH neither scales views nor calls conversion functions.
// on: standard mpich-abi
#include "file.h"

// set_columns gives each rank every size-th item, by a portable type.
static void set_columns(MPI_File f, MPI_Datatype etype, const char *datarep, int size_in_file) {
    MPI_Datatype column, spaced;
    MPI_Aint extent;
    MPI_File_set_size(f, 0);
    MPI_Type_create_subarray(2, (int[]){2, size}, (int[]){2, 1}, (int[]){0, rank}, MPI_ORDER_C, etype, &column);
    MPI_Type_commit(&column);
    MPI_File_set_view(f, 0, etype, column, datarep, MPI_INFO_NULL);
    MPI_File_get_type_extent(f, column, &extent);
    EQUAL(extent, 2 * size * size_in_file);
    MPI_Type_create_hvector(2, 1, 100, etype, &spaced);
    MPI_File_get_type_extent(f, spaced, &extent);
    EQUAL(extent, 100 + size_in_file);
    MPI_Type_free(&spaced);
    MPI_Type_free(&column);
}

// expect_bytes checks that item i of the file is i, in the last of its bytes.
static void expect_bytes(MPI_File f, int size_in_file) {
    unsigned char bytes[100];
    MPI_Status s;
    MPI_File_set_view(f, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read_all(f, bytes, sizeof bytes, MPI_BYTE, &s);
    EQUAL(count_of(&s, MPI_BYTE), 3 * size * size_in_file);
    for (int i = 0; i < 3 * size * size_in_file; i++)
        EQUAL(bytes[i], (i + 1) % size_in_file ? 0 : i / size_in_file);
}

static void round_trip(MPI_File f, const char *datarep, int size_in_file) {
    long mine[3] = {rank, size + rank, 2 * size + rank}, got[4] = {-1, -1, -1, -1};
    MPI_Datatype four;
    MPI_Request r;
    MPI_Status s;
    int elements;
    set_columns(f, MPI_LONG, datarep, size_in_file);
    MPI_File_write_all(f, mine, 3, MPI_LONG, &s);
    EQUAL(count_of(&s, MPI_LONG), 3);
    MPI_Type_contiguous(4, MPI_LONG, &four);
    MPI_Type_commit(&four);
    MPI_File_iread_at_all(f, 0, got, 1, four, &r);
    MPI_Type_free(&four);
    MPI_Wait(&r, &s);
    MPI_Get_elements(&s, MPI_LONG, &elements);
    CHECK(elements == 3 && memcmp(got, mine, sizeof mine) == 0 && got[3] == -1);
    expect_bytes(f, size_in_file);
}

// The representation "tiny" keeps a long in one byte, and refuses one that does not fit.
static int tiny_extent(MPI_Datatype type, MPI_Aint *extent, void *extra) {
    CHECK(type == MPI_LONG && extra == path);
    *extent = 1;
    return MPI_SUCCESS;
}

static int tiny_read(void *user, MPI_Datatype type, int count, void *file, MPI_Offset position, void *extra) {
    int bytes;
    MPI_Type_size(type, &bytes); // the program has freed it
    CHECK(bytes == 4 * sizeof(long) && extra == path);
    for (int i = 0; i < count; i++)
        ((long *)user)[position + i] = ((char *)file)[i];
    return MPI_SUCCESS;
}

static int tiny_write(void *user, MPI_Datatype type, int count, void *file, MPI_Offset position, void *extra) {
    CHECK(type == MPI_LONG && extra == path);
    for (int i = 0; i < count; i++) {
        if (((long *)user)[position + i] > 127)
            return MPI_ERR_OTHER;
        ((char *)file)[i] = (char)((long *)user)[position + i];
    }
    return MPI_SUCCESS;
}

int main(void) {
    start();
    MPI_File f = open_scratch();
    round_trip(f, "external32", 4);
    FAILS(MPI_Register_datarep("tiny", tiny_read, tiny_write, tiny_extent, path), MPI_SUCCESS);
    FAILS(MPI_Register_datarep("tiny", tiny_read, tiny_write, tiny_extent, path), MPI_ERR_DUP_DATAREP);
    round_trip(f, "tiny", 1);

    set_columns(f, MPI_LONG, "tiny", 1);
    MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
    FAILS(MPI_File_write(f, &(long){1000}, 1, MPI_LONG, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
    MPI_File_close(&f);
    MPI_Finalize();
}
