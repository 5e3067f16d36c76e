// Files open, grow and go as their modes say, and each mistake has its class.
#include <sys/stat.h>

#include "file.h"

static MPI_File f;

static int open_as(const char *name, int mode) { return MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &f); }

static void create(void) {
    char prefixed[sizeof path + 4];
    int mode, same;
    MPI_Group group, world;
    MPI_Info info;
    struct stat made;
    FAILS(open_as(path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    FAILS(open_as(path, MPI_MODE_CREATE), MPI_ERR_AMODE);
    FAILS(open_as(path, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    FAILS(open_as(path, MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
    FAILS(open_as(path, rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);

    snprintf(prefixed, sizeof prefixed, "ufs:%s", path);
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", "600");
    FAILS(MPI_File_open(MPI_COMM_WORLD, prefixed, MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL, info, &f), MPI_SUCCESS);
    MPI_Info_free(&info);
    CHECK(stat(path, &made) == 0 && (!on_gorun() || (made.st_mode & 0777) == 0600));
    MPI_File_get_amode(f, &mode);
    EQUAL(mode, MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL);
    MPI_File_get_group(f, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &same);
    EQUAL(same, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);

    FAILS(MPI_File_set_size(f, 12), MPI_SUCCESS);
    EQUAL(size_of(f), 12);
    FAILS(MPI_File_set_size(f, -1), MPI_ERR_ARG);
    FAILS(MPI_File_read(f, &mode, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    FAILS(MPI_File_write_at(f, -1, &mode, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    FAILS(MPI_File_write(f, &mode, -1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_COUNT);
    FAILS(MPI_File_seek(f, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    FAILS(MPI_File_write_all_end(f, &mode, MPI_STATUS_IGNORE), MPI_ERR_IO);
    FAILS(MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "unknown", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    FAILS(MPI_File_set_view(f, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    for (int second = -1; second < 3; second++) { // it is negative, lower, or within the first block
        MPI_Datatype bad;
        MPI_Type_indexed(2, (int[]){2, 1}, (int[]){1, second}, MPI_INT, &bad);
        MPI_Type_commit(&bad);
        FAILS(MPI_File_set_view(f, 0, MPI_INT, bad, "native", MPI_INFO_NULL), MPI_ERR_IO);
        MPI_Type_free(&bad);
    }
    FAILS(MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_SUCCESS);
    FAILS(MPI_File_write(f, &mode, 1, MPI_SHORT, MPI_STATUS_IGNORE), MPI_ERR_IO);
    if (on_gorun()) // MPICH leaves the other ranks waiting
        FAILS(MPI_File_write_all(f, &mode, rank ? -1 : 1, MPI_INT, MPI_STATUS_IGNORE), rank ? MPI_ERR_COUNT : MPI_ERR_ARG);
    MPI_File_close(&f);
    FAILS(MPI_File_sync(f), MPI_ERR_FILE);
    int code = open_as(path, MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL);
    CHECK(code != MPI_SUCCESS);
    if (rank == 0 || on_gorun()) // MPICH's other ranks lose the class
        FAILS(code, MPI_ERR_FILE_EXISTS);
}

static void append(void) {
    FAILS(open_as(path, MPI_MODE_RDWR | MPI_MODE_APPEND), MPI_SUCCESS);
    EQUAL(position_of(f), 12);
    MPI_Barrier(MPI_COMM_WORLD);
    FAILS(MPI_File_write_ordered(f, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    publish(f);
    FAILS(MPI_File_preallocate(f, 100), MPI_SUCCESS);
    FAILS(MPI_File_preallocate(f, 10), MPI_SUCCESS);
    EQUAL(size_of(f), 100);
    MPI_File_close(&f);
    FAILS(open_as(path, MPI_MODE_RDONLY), MPI_SUCCESS);
    FAILS(MPI_File_write(f, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    MPI_File_close(&f);
}

static void read_in_sequence(void) {
    int got[3];
    FAILS(open_as(path, MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL), MPI_SUCCESS);
    FAILS(MPI_File_read_at(f, 0, got, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    FAILS(MPI_File_read_ordered(f, got, rank ? 0 : 3, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    FAILS(MPI_File_set_view(f, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_SUCCESS);
    FAILS(MPI_File_read_ordered(f, got, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EQUAL(got[0], rank);
    MPI_File_close(&f);
}

int main(void) {
    start();
    choose_path();
    create();
    append();
    read_in_sequence();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        FAILS(MPI_File_delete(path, MPI_INFO_NULL), MPI_SUCCESS);
        FAILS(MPI_File_delete(path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    }
    MPI_Finalize();
}
