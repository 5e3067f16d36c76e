// How the functions of a front enter Go.
#ifndef FRONT_H
#define FRONT_H

#include <stdbool.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))

// A frame is abi.Call.
struct frame {
    uint32_t number;
    bool large;
    void *caller;
    intptr_t args[13];
};

// A front is abi.front.
struct front {
    bool mpich;
    uint32_t digest;
    intptr_t (*invoke)(intptr_t function, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);
    void (*flush)(void);
    char **environment;
};

// An entry returns an abi.Outcome.
typedef int64_t entry(struct frame *);

// Each thread has an entry of its own, so that its first call can do more, at no cost to the others.
struct thread {
    entry *enter;
    // The call that it is in, unless it runs the program's code.
    struct frame *frame;
};

HIDDEN extern __thread struct thread gorun_thread __attribute__((tls_model("initial-exec")));
// Only its first two fields are set.
HIDDEN extern const struct front gorun_front;

// gorun_is_loaded says that Go runs in this process, and gorun_is_forked that it ran in the parent.
HIDDEN bool gorun_is_loaded(void);
HIDDEN bool gorun_is_forked(void);

// It is -1 until MPI_Init has returned.
HIDDEN extern int gorun_world_rank;
HIDDEN const char *gorun_name_of(uint32_t number);

HIDDEN void gorun_flush(void);
HIDDEN _Noreturn void gorun_refuse_nested_call(void);

// gorun_call_handler calls the error handler that abi.Call.Leave has described.
HIDDEN int gorun_call_handler(struct frame *);

// cross carries out a call whose arguments are in the frame.
INLINE int cross(struct frame *frame, uint32_t number, bool large) {
    frame->number = number;
    frame->large = large;
    frame->caller = __builtin_return_address(0);
    if (gorun_thread.frame)
        gorun_refuse_nested_call();
    gorun_thread.frame = frame;
    int64_t outcome = gorun_thread.enter(frame);
    gorun_thread.frame = 0;
    return outcome < 0 ? gorun_call_handler(frame) : (int)outcome;
}

#endif
