// What keeps Go's runtime from showing in the program's signals and threads.
#ifndef GUEST_H
#define GUEST_H

#include "front.h"

#include <signal.h>

// The name of each thread of the library's.
#define THREAD_NAME "gorun"

// These go around the loading of Go, which installs handlers of its own.
HIDDEN void gorun_save_signals(void);
HIDDEN void gorun_restore_signals(void);

// gorun_remove_signals takes Go's handlers out of a forked child.
HIDDEN void gorun_remove_signals(void);

// gorun_runs_library says that this thread is one of the library's, or is in a call and not in a callback.
HIDDEN bool gorun_runs_library(void);

// gorun_explain_fault says where the library has met a bad pointer of the program's. It returns false for any other fault.
HIDDEN bool gorun_explain_fault(const siginfo_t *);

// gorun_adopt_thread prepares one of the program's threads for its first call.
HIDDEN void gorun_adopt_thread(void);

#endif
