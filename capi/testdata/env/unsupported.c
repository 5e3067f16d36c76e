// What is out of scope says so under its own name, through the handler that is due.
// on: standard mpich-abi
// ranks: 1
#include "check.h"

#define UNSUPPORTED(function, ...) \
    do { \
        char text[MPI_MAX_ERROR_STRING]; \
        int code = function(__VA_ARGS__), length; \
        FAILS(code, MPI_ERR_UNSUPPORTED_OPERATION); \
        MPI_Error_string(code, text, &length); \
        CHECK(strstr(text, #function " is not supported")); \
    } while (0)

int main(void) {
    int provided;
    MPI_Session session;
    UNSUPPORTED(MPI_T_init_thread, MPI_THREAD_SINGLE, &provided);
    UNSUPPORTED(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);

    start();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm children;
    MPI_Request request;
    char port[MPI_MAX_PORT_NAME];
    UNSUPPORTED(MPI_Comm_spawn, "true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    UNSUPPORTED(MPI_Open_port, MPI_INFO_NULL, port);
    UNSUPPORTED(MPI_Psend_init, &rank, 1, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    return MPI_Finalize();
}
