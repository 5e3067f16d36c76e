// Each mode of sending, blocking, non-blocking and persistent, carries short and long messages between any two layouts.
// A message may end in the middle of a derived type, and leaves the rest of it alone.
#include "check.h"

enum { LONG = 40000 };
static int out[3 * LONG], in[3 * LONG + 9];

typedef int blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int starting(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
static blocking *sends[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
static starting *starts[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend, MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};

static MPI_Datatype every(int stride, int count) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void send_by(int way, MPI_Datatype type) {
    MPI_Request request;
    if (way < 4) {
        sends[way](out, 1, type, 1, way, MPI_COMM_WORLD);
        return;
    }
    starts[way - 4](out, 1, type, 1, way, MPI_COMM_WORLD, &request);
    if (way >= 8)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(request != MPI_REQUEST_NULL, way >= 8);
    if (way >= 8)
        MPI_Request_free(&request);
}

static void check_arrival(const MPI_Status *status, int count, int from, int to) {
    int got;
    MPI_Get_count(status, MPI_INT, &got);
    EQUAL(got, count);
    for (int i = 0; i < (count + 3) * to; i++)
        EQUAL(in[i], i % to == 0 && i / to < count ? i / to * from : -1);
}

static void try(int count, int from, int to) {
    MPI_Datatype type = rank == 0 ? every(from, count) : every(to, count + 3);
    MPI_Request request;
    MPI_Status status;
    if (rank == 1)
        MPI_Recv_init(in, 1, type, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int way = 0; way < 12; way++) {
        if (rank == 0) {
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            send_by(way, type);
            continue;
        }
        memset(in, -1, sizeof(int) * (count + 3) * to);
        if (way % 4 == 2 || way >= 8) { // a ready send needs its receive posted
            MPI_Start(&request);
            MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
            MPI_Wait(&request, &status);
        } else {
            MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
            MPI_Probe(0, way, MPI_COMM_WORLD, &status);
            MPI_Recv(in, 1, type, 0, way, MPI_COMM_WORLD, &status);
        }
        EQUAL(status.MPI_TAG, way);
        check_arrival(&status, count, from, to);
    }
    if (rank == 1)
        MPI_Request_free(&request);
    MPI_Type_free(&type);
}

// A synchronous send is not done before its receive has begun.
static void synchronous_sends_wait(int stride) {
    MPI_Datatype type = every(stride, 2);
    MPI_Request request;
    int done;
    MPI_Issend(out, 1, type, 0, 0, MPI_COMM_SELF, &request);
    MPI_Type_free(&type);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Recv(in, 2, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(in[1], stride);
}

int main(void) {
    static char buffer[2 * sizeof(int) * LONG + 1024];
    start();
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int i = 0; i < LENGTH(out); i++)
        out[i] = i;
    for (int stride = 1; stride <= 2; stride++)
        synchronous_sends_wait(stride);
    try(0, 1, 3);
    try(5, 1, 1);
    try(5, 2, 3);
    try(LONG, 1, 3);
    try(LONG, 2, 1);
    return MPI_Finalize();
}
