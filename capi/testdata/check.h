// What every test program uses. A program passes if all its ranks exit with 0.
#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The place of this process in MPI_COMM_WORLD, once it has called start.
static int rank, size;

#define FAIL(...) \
    do { \
        fprintf(stderr, "%s:%d: rank %d: ", __FILE__, __LINE__, rank); \
        fprintf(stderr, __VA_ARGS__); \
        fputc('\n', stderr); \
        exit(1); \
    } while (0)

#define CHECK(condition) \
    do { \
        if (!(condition)) \
            FAIL("%s is false", #condition); \
    } while (0)

// EQUAL compares integers.
#define EQUAL(got, want) \
    do { \
        long long got_ = (got), want_ = (want); \
        if (got_ != want_) \
            FAIL("%s is %lld, but should be %lld", #got, got_, want_); \
    } while (0)

// FAILS checks the class of a call's error. Its handler must return.
#define FAILS(call, class) \
    do { \
        char text_[MPI_MAX_ERROR_STRING]; \
        int code_ = (call), class_, length_; \
        MPI_Error_class(code_, &class_); \
        MPI_Error_string(code_, text_, &length_); \
        if (class_ != (class)) \
            FAIL("%s should give %s, but gave: %s", #call, #class, text_); \
    } while (0)

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static inline void find_place(void) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static inline void start(void) {
    MPI_Init(NULL, NULL);
    find_place();
}

static inline void start_threads(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    find_place();
    EQUAL(provided, MPI_THREAD_MULTIPLE);
}

// return_errors has the predefined communicators, and so those made from them, return their errors.
static inline void return_errors(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

// on_gorun is for what the standard leaves open, such as the words of a message.
static inline int on_gorun(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strncmp(version, "gorun", 5) == 0;
}

#endif
