// Every form of access moves the items of an interleaved view, and the file pointers follow.
// ranks: 1 3
#include "file.h"

enum { N = 6, FORMS = 10 };

// transfer uses each form at the offset N * form, where the individual pointer is for those that use it.
static void transfer(MPI_File f, int form, int writing, int *buf) {
    MPI_Offset at = N * form;
    MPI_Request r = MPI_REQUEST_NULL;
    MPI_Status s;
#define EITHER(prefix, suffix, ...) (writing ? MPI_File_##prefix##write##suffix(f, __VA_ARGS__) : MPI_File_##prefix##read##suffix(f, __VA_ARGS__))
    switch (form) {
    case 0: EITHER(, , buf, N, MPI_INT, &s); break;
    case 1: EITHER(, _all, buf, N, MPI_INT, &s); break;
    case 2: EITHER(i, , buf, N, MPI_INT, &r); break;
    case 3: EITHER(i, _all, buf, N, MPI_INT, &r); break;
    case 4: EITHER(, _all_begin, buf, N, MPI_INT), EITHER(, _all_end, buf, &s); break;
    case 5: EITHER(, _at, at, buf, N, MPI_INT, &s); break;
    case 6: EITHER(, _at_all_c, at, buf, N, MPI_INT, &s); break;
    case 7: EITHER(i, _at, at, buf, N, MPI_INT, &r); break;
    case 8: EITHER(i, _at_all, at, buf, N, MPI_INT, &r); break;
    case 9: EITHER(, _at_all_begin_c, at, buf, N, MPI_INT), EITHER(, _at_all_end, buf, &s); break;
    }
    if (r != MPI_REQUEST_NULL)
        MPI_Wait(&r, &s);
    EQUAL(count_of(&s, MPI_INT), N);
    EQUAL(position_of(f), N * (form < 5 ? form + 1 : 5));
}

static void interleaved(MPI_File f) {
    MPI_Datatype filetype, etype;
    MPI_Type_create_resized(MPI_INT, 0, 4 * size, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(f, 4 * rank, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);

    MPI_Offset at;
    MPI_Aint lb, extent;
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(f, &at, &etype, &filetype, datarep);
    MPI_Type_get_extent(filetype, &lb, &extent);
    CHECK(at == 4 * rank && etype == MPI_INT && extent == 4 * size && strcmp(datarep, "native") == 0);
    MPI_Type_free(&filetype);
    MPI_File_get_byte_offset(f, 5, &at);
    EQUAL(at, 4 * (5 * size + rank));

    for (int writing = 1; writing >= 0; writing--) {
        MPI_File_seek(f, 0, MPI_SEEK_SET);
        for (int form = 0; form < FORMS; form++) {
            int buf[N];
            for (int i = 0; i < N; i++)
                buf[i] = writing ? (N * form + i) * size + rank : -1;
            transfer(f, form, writing, buf);
            for (int i = 0; i < N; i++)
                EQUAL(buf[i], (N * form + i) * size + rank);
        }
        publish(f);
    }
    MPI_File_seek(f, -1, MPI_SEEK_END);
    EQUAL(position_of(f), N * FORMS - 1);

    int last[3] = {-1, -1, -1};
    MPI_Status s;
    if (on_gorun()) { // MPICH counts what lies beyond the end, if the view has gaps
        MPI_File_read_all(f, last, 3, MPI_INT, &s);
        CHECK(count_of(&s, MPI_INT) == 1 && last[0] == (N * FORMS - 1) * size + rank && last[1] == -1);
    }

    int whole[N * FORMS * 4 + 1];
    MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "internal", MPI_INFO_NULL);
    MPI_File_read(f, whole, LENGTH(whole), MPI_INT, &s);
    EQUAL(count_of(&s, MPI_INT), N * FORMS * size);
    EQUAL(position_of(f), N * FORMS * size);
    for (int i = 0; i < N * FORMS * size; i++)
        EQUAL(whole[i], i);
}

static void shared(MPI_File f) {
    MPI_Status s;
    MPI_Request r;
    MPI_Offset at;
    int mine[2] = {rank, rank}, got[2], sum;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_set_size(f, 0);
    MPI_File_set_atomicity(f, 1);
    MPI_File_get_atomicity(f, &sum);
    EQUAL(sum, 1);
    MPI_File_write_shared(f, mine, 1, MPI_INT, &s);
    MPI_File_iwrite_shared(f, mine, 1, MPI_INT, &r);
    MPI_Wait(&r, &s);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_write_ordered(f, mine, 2, MPI_INT, &s);
    MPI_File_write_ordered_begin(f, mine, 1, MPI_INT);
    MPI_File_write_ordered_end(f, mine, &s);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_get_position_shared(f, &at);
    EQUAL(at, 5 * size);
    EQUAL(size_of(f), 4 * 5 * size);

    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_seek_shared(f, 0, MPI_SEEK_SET);
    MPI_File_read_shared(f, got, 1, MPI_INT, &s);
    MPI_File_iread_shared(f, got + 1, 1, MPI_INT, &r);
    MPI_Wait(&r, &s);
    got[0] += got[1];
    MPI_Allreduce(got, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EQUAL(sum, size * (size - 1));
    MPI_File_read_ordered(f, got, 2, MPI_INT, &s);
    CHECK(got[0] == rank && got[1] == rank);
    got[0] = -1;
    MPI_File_read_ordered_begin(f, got, 1, MPI_INT);
    MPI_File_read_ordered_end(f, got, &s);
    CHECK(count_of(&s, MPI_INT) == 1 && got[0] == rank);
}

int main(void) {
    start();
    MPI_File f = open_scratch();
    interleaved(f);
    shared(f);
    MPI_File_close(&f);
    CHECK(f == MPI_FILE_NULL);
    MPI_Finalize();
}
