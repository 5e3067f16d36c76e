// Runs a collective in each of its three forms, on buffers whose layout differs from rank to rank.
#include "check.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };
int form;

// CALL takes the names of the first two forms.
#define CALL(name, iname, ...) \
    do { \
        MPI_Request request_; \
        if (form == BLOCKING) { \
            MPI_##name(__VA_ARGS__); \
        } else if (form == NONBLOCKING) { \
            MPI_##iname(__VA_ARGS__, &request_); \
            MPI_Wait(&request_, MPI_STATUS_IGNORE); \
        } else { \
            MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request_); \
            MPI_Start(&request_); \
            MPI_Wait(&request_, MPI_STATUS_IGNORE); \
            MPI_Request_free(&request_); \
        } \
    } while (0)

enum { MOST = 4, GAP = -7 };

// spaced returns some ints, with an extent of stride times as many.
static inline MPI_Datatype spaced(int ints, int stride) {
    MPI_Datatype vector, type;
    MPI_Type_vector(ints, 1, stride, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, ints * stride * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&vector);
    return type;
}

// halves returns an intercommunicator between rank 0 and the others.
static inline MPI_Comm halves(void) {
    MPI_Comm local, inter;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &local);
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, rank > 0 ? 0 : 1, 0, &inter);
    MPI_Comm_free(&local);
    return inter;
}
