// Errors reach the handler that is due, with their class, and a program can add classes of its own.
// ranks: 1
#include "check.h"

static int calls, last_class;
static MPI_Comm last_comm;

static void note(MPI_Comm *comm, int *code, ...) {
    calls++;
    last_comm = *comm;
    MPI_Error_class(*code, &last_class);
}

static void note_file(MPI_File *file, int *code, ...) {
    calls++;
    CHECK(*file == MPI_FILE_NULL);
    last_class = *code;
}

static void test_handlers(void) {
    MPI_Errhandler handler, again;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &again);
    CHECK(again == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&again);
    CHECK(again == MPI_ERRHANDLER_NULL);

    MPI_Comm_create_errhandler(note, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &again);
    CHECK(again == handler);
    MPI_Errhandler_free(&again);
    MPI_Errhandler_free(&handler);

    MPI_Send(&calls, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
    CHECK(calls == 1 && last_comm == MPI_COMM_WORLD && last_class == MPI_ERR_RANK);
    MPI_Barrier(MPI_COMM_NULL);
    CHECK(calls == 2 && last_comm == MPI_COMM_SELF && last_class == MPI_ERR_COMM);
    EQUAL(MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_REQUEST), MPI_SUCCESS);
    CHECK(calls == 3 && last_class == MPI_ERR_REQUEST);

    MPI_File_get_errhandler(MPI_FILE_NULL, &again);
    CHECK(again == MPI_ERRORS_RETURN);
    MPI_File_create_errhandler(note_file, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_File_call_errhandler(MPI_FILE_NULL, MPI_ERR_IO);
    CHECK(calls == 4 && last_class == MPI_ERR_IO);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
}

static void test_classes(void) {
    FAILS(MPI_Send(&calls, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
    FAILS(MPI_Send(&calls, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
    FAILS(MPI_Send(&calls, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD), MPI_ERR_TAG);
    FAILS(MPI_Comm_rank(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    FAILS(MPI_Send(&calls, 1, MPI_INT, 9, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
}

static void test_added_codes(void) {
    int class, code, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    CHECK(class > MPI_ERR_LASTCODE && code != class);
    FAILS(code, class);
    MPI_Add_error_string(code, "out of cheese");
    MPI_Error_string(code, text, &length);
    CHECK(strcmp(text, "out of cheese") == 0 && length == 13);
    CHECK(MPI_Remove_error_class(class) != MPI_SUCCESS);
    EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
}

int main(void) {
    start();
    test_handlers();
    return_errors();
    test_classes();
    test_added_codes();
    return MPI_Finalize();
}
