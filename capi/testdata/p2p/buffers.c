// Buffered sends return before any receive, and take room in the communicator's buffer, or else in the process's.
// ranks: 1
#include "check.h"

enum { LONG = 1 << 20 };
static char data[LONG], buffer[LONG + 1024];

static void expect(char value, MPI_Comm comm) {
    MPI_Recv(data, LONG, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    CHECK(data[0] == value && data[LONG - 1] == value);
}

static int give(char value, MPI_Comm comm) {
    memset(data, value, LONG);
    return MPI_Bsend(data, LONG, MPI_CHAR, 0, 0, comm);
}

int main(void) {
    start();
    return_errors();
    MPI_Request flush;
    void *address;
    int length, done;
    FAILS(give(1, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    FAILS(MPI_Buffer_attach(buffer, sizeof buffer), MPI_SUCCESS);
    FAILS(MPI_Buffer_attach(buffer, sizeof buffer), MPI_ERR_OTHER);
    FAILS(give(2, MPI_COMM_WORLD), MPI_SUCCESS);
    FAILS(give(3, MPI_COMM_WORLD), MPI_ERR_BUFFER);

    MPI_Comm_attach_buffer(MPI_COMM_SELF, MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 4; i < 7; i++)
        FAILS(give(i, MPI_COMM_SELF), MPI_SUCCESS);
    for (int i = 4; i < 7; i++)
        expect(i, MPI_COMM_SELF);
    MPI_Comm_flush_buffer(MPI_COMM_SELF);
    FAILS(MPI_Comm_iflush_buffer(MPI_COMM_SELF, &flush), MPI_SUCCESS);
    FAILS(MPI_Wait(&flush, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Comm_detach_buffer(MPI_COMM_SELF, &address, &length);
    CHECK(address == MPI_BUFFER_AUTOMATIC || !on_gorun());

    MPI_Buffer_iflush(&flush);
    MPI_Test(&flush, &done, MPI_STATUS_IGNORE);
    CHECK(!done || !on_gorun());
    expect(2, MPI_COMM_WORLD);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    FAILS(give(7, MPI_COMM_WORLD), MPI_SUCCESS);
    expect(7, MPI_COMM_WORLD);
    FAILS(MPI_Buffer_flush(), MPI_SUCCESS);
    MPI_Buffer_detach(&address, &length);
    CHECK(address == buffer && length == sizeof buffer);
    return MPI_Finalize();
}
