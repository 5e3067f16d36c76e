// An error handler may throw, and the library works on.
#include <mpi.h>

#include <iostream>

static void raise(MPI_Comm *, int *code, ...) { throw *code; }

int main() {
    MPI_Init(nullptr, nullptr);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(nullptr, 0, MPI_INT, 9, 0, MPI_COMM_WORLD);
    } catch (int code) {
        MPI_Error_class(code, &code);
        std::cout << (code == MPI_ERR_RANK ? "caught" : "wrong class") << std::endl;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
