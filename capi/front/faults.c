// A bad pointer that faults within the library is the program's fault, and Go's traceback would not say so.
// All this runs in a signal handler, on a thread that cannot enter Go again.
#define _GNU_SOURCE
#include "guest.h"

#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

bool gorun_runs_library(void) {
    if (gorun_thread.frame)
        return true;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, THREAD_NAME) == 0;
}

// Calls refuse pointers into the first page, so a fault there is one of Go's own nil pointers.
// The kernel gives no address for a pointer that no page could have.
static bool is_bad_pointer(const siginfo_t *info) {
    return info->si_code == SI_KERNEL || (info->si_code > 0 && (uintptr_t)info->si_addr >= 4096);
}

bool gorun_explain_fault(const siginfo_t *info) {
    struct frame *frame = gorun_thread.frame;
    if (!is_bad_pointer(info))
        return false;
    char text[256], rank[32] = "", place[32] = "";
    if (gorun_world_rank >= 0)
        snprintf(rank, sizeof rank, "rank %d: ", gorun_world_rank);
    if (info->si_addr)
        snprintf(place, sizeof place, " at %p", info->si_addr);
    if (frame)
        snprintf(text, sizeof text, "mpi: %s%s%s: bad memory%s; check the pointers, counts and datatypes of this call and of pending ones; called from ",
                 rank, gorun_name_of(frame->number), frame->large ? "_c" : "", place);
    else
        snprintf(text, sizeof text, "mpi: %sbad memory%s; check the buffers, counts and datatypes of pending calls and of windows\n", rank, place);
    // The instruction that the call returns to may be of another line.
    if (write(STDERR_FILENO, text, strlen(text)) > 0 && frame)
        backtrace_symbols_fd(&(void *){(char *)frame->caller - 1}, 1, STDERR_FILENO);
    return true;
}
