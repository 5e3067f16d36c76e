// The functions of one ABI: those that are generated, and those that need not enter Go.
#define _GNU_SOURCE
#include "front.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "functions.c"

#ifdef GORUN_MPICH
const struct front gorun_front = {.mpich = true, .digest = TABLE_DIGEST};
#define LIBRARY_VERSION "gorun: MPI 5.0, with MPICH's ABI"
#define ABI_VERSION -1
#define ABI_SUBVERSION -1
#else
const struct front gorun_front = {.digest = TABLE_DIGEST};
#define LIBRARY_VERSION "gorun: MPI 5.0, with the standard ABI"
#define ABI_VERSION MPI_ABI_VERSION
#define ABI_SUBVERSION MPI_ABI_SUBVERSION
#endif

const char *gorun_name_of(uint32_t number) { return names[number - 1]; }

// put returns a call's result through a pointer that may be null.
static int put(int *to, int value) {
    if (!to)
        return MPI_ERR_ARG;
    *to = value;
    return MPI_SUCCESS;
}

static atomic_bool initialized, finalized;
static pthread_t main_thread;
int gorun_world_rank = -1;
// It is 0 unless MPI is running.
static int world_size;

static int note_start(int code) {
    if (code == MPI_SUCCESS) {
        go_MPI_Comm_rank(MPI_COMM_WORLD, &gorun_world_rank);
        go_MPI_Comm_size(MPI_COMM_WORLD, &world_size);
        main_thread = pthread_self();
        // As with MPICH, what a rank prints shows at once, and is not lost when it is killed.
        fflush(stdout);
        setvbuf(stdout, NULL, _IONBF, 0);
        initialized = true;
    }
    return code;
}

int PMPI_Init(int *argc, char ***argv) { return note_start(go_MPI_Init(argc, argv)); }

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    int ignored;
    return note_start(go_MPI_Init_thread(argc, argv, required, provided ? provided : &ignored));
}

// To a forked child, MPI is finalized, so that the exit handlers which it has inherited leave the parent's rank alone.
int PMPI_Finalize(void) {
    if (gorun_is_forked())
        return MPI_SUCCESS;
    int code = go_MPI_Finalize();
    world_size = 0;
    finalized = true;
    return code;
}

static void *abort_job(void *status) {
    go_MPI_Abort(MPI_COMM_WORLD, (intptr_t)status);
    return NULL;
}

// Signal handlers call this, and their thread may be in the middle of Go's runtime. So another one ends the job.
// If that needs a lock which this one holds, the rank's exit must do.
int PMPI_Abort(MPI_Comm comm, int status) {
    (void)comm;
    gorun_flush();
    pthread_t thread;
    if (gorun_is_loaded() && pthread_create(&thread, NULL, abort_job, (void *)(intptr_t)status) == 0)
        for (struct timespec left = {.tv_sec = 10}; nanosleep(&left, &left) != 0;)
            continue;
    _exit(status % 256 ? status : status != 0);
}

int PMPI_Comm_rank(MPI_Comm comm, int *rank) {
    return comm == MPI_COMM_WORLD && world_size && rank ? put(rank, gorun_world_rank) : go_MPI_Comm_rank(comm, rank);
}

int PMPI_Comm_size(MPI_Comm comm, int *size) {
    return comm == MPI_COMM_WORLD && world_size && size ? put(size, world_size) : go_MPI_Comm_size(comm, size);
}

#include "sizes.c"

int PMPI_Initialized(int *flag) { return put(flag, initialized); }
int PMPI_Finalized(int *flag) { return put(flag, finalized || (initialized && gorun_is_forked())); }
int PMPI_Is_thread_main(int *flag) { return put(flag, initialized && pthread_equal(main_thread, pthread_self())); }
int PMPI_Get_version(int *version, int *subversion) { return put(version, MPI_VERSION) | put(subversion, MPI_SUBVERSION); }
int PMPI_Abi_get_version(int *major, int *minor) { return put(major, ABI_VERSION) | put(minor, ABI_SUBVERSION); }

int PMPI_Get_library_version(char *version, int *length) {
    return version ? put(length, strlen(strcpy(version, LIBRARY_VERSION))) : MPI_ERR_ARG;
}

static double seconds(int (*read)(clockid_t, struct timespec *)) {
    struct timespec t;
    read(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

double PMPI_Wtime(void) { return seconds(clock_gettime); }
double PMPI_Wtick(void) { return seconds(clock_getres); }

int PMPI_Pcontrol(int level, ...) {
    (void)level;
    return MPI_SUCCESS;
}

int PMPI_Get_address(const void *location, MPI_Aint *address) {
    if (!address)
        return MPI_ERR_ARG;
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp) { return (uintptr_t)base + (uintptr_t)disp; }
MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2) { return (uintptr_t)addr1 - (uintptr_t)addr2; }

// Every handle fits an int.
#define CONVERT(name, type, to, from) \
    int PMPI_##name##_##to(type handle) { return (intptr_t)handle; } \
    type PMPI_##name##_##from(int value) { return (type)(intptr_t)value; }

#define CONVERT_ALL(to, from) \
    CONVERT(Comm, MPI_Comm, to, from) \
    CONVERT(Errhandler, MPI_Errhandler, to, from) \
    CONVERT(File, MPI_File, to, from) \
    CONVERT(Group, MPI_Group, to, from) \
    CONVERT(Info, MPI_Info, to, from) \
    CONVERT(Message, MPI_Message, to, from) \
    CONVERT(Op, MPI_Op, to, from) \
    CONVERT(Request, MPI_Request, to, from) \
    CONVERT(Session, MPI_Session, to, from) \
    CONVERT(Type, MPI_Datatype, to, from) \
    CONVERT(Win, MPI_Win, to, from)

CONVERT_ALL(toint, fromint)

#ifdef GORUN_MPICH
#include "mpich.c"
#endif
