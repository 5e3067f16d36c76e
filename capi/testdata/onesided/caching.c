// A window keeps attributes, a name and an error handler.
#include "check.h"

static int deleted, handled;

static int count_deletion(MPI_Win win, int key, void *value, void *extra) {
    (void)win, (void)key, (void)extra;
    deleted += *(int *)value;
    return MPI_SUCCESS;
}

static void note_error(MPI_Win *win, int *code, ...) {
    (void)win;
    MPI_Error_class(*code, &handled);
}

int main(void) {
    start();
    MPI_Win win;
    int *memory, *value, key, found, length, one = 1, ten = 10;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    CHECK(MPI_Win_fromint(MPI_Win_toint(win)) == win);

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(win, key, &one);
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found && value == &one);
    MPI_Win_delete_attr(win, key);
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(!found && deleted == 1);
    MPI_Win_set_attr(win, key, &ten);
    MPI_Win_free_keyval(&key);
    EQUAL(key, MPI_KEYVAL_INVALID);

    char name[MPI_MAX_OBJECT_NAME];
    MPI_Win_set_name(win, "cells");
    MPI_Win_get_name(win, name, &length);
    CHECK(strcmp(name, "cells") == 0 && length == 5);

    MPI_Errhandler made, kept;
    MPI_Win_create_errhandler(note_error, &made);
    MPI_Win_set_errhandler(win, made);
    MPI_Win_get_errhandler(win, &kept);
    CHECK(kept == made);
    MPI_Errhandler_free(&kept);
    MPI_Errhandler_free(&made);
    MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
    EQUAL(handled, MPI_ERR_OTHER);

    MPI_Win_free(&win);
    EQUAL(deleted, 11); // an attribute outlasts its key
    return MPI_Finalize();
}
