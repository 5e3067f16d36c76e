// What the tests of files share.
#include <unistd.h>

#include "check.h"

// path is a name that all ranks have, and no file.
static char path[256];

static inline void choose_path(void) {
    if (rank == 0) {
        const char *dir = getenv("TMPDIR");
        snprintf(path, sizeof path, "%s/gorun-test-XXXXXX", dir ? dir : "/tmp");
        close(mkstemp(path));
        CHECK(unlink(path) == 0);
    }
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
}

// open_scratch opens a new file, whose errors are fatal, and which goes when it is closed.
static inline MPI_File open_scratch(void) {
    MPI_File f;
    choose_path();
    EQUAL(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &f), MPI_SUCCESS);
    MPI_File_set_errhandler(f, MPI_ERRORS_ARE_FATAL);
    return f;
}

// publish lets each rank see what the others have written.
static inline void publish(MPI_File f) {
    MPI_File_sync(f);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(f);
}

static inline int count_of(MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline MPI_Offset size_of(MPI_File f) {
    MPI_Offset bytes;
    MPI_File_get_size(f, &bytes);
    return bytes;
}

static inline MPI_Offset position_of(MPI_File f) {
    MPI_Offset offset;
    MPI_File_get_position(f, &offset);
    return offset;
}
