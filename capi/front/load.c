// The Go half of the library is loaded on first need. Until then the process has no thread of ours, and may fork.
#define _GNU_SOURCE
#include "guest.h"

#include <dlfcn.h>
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static entry enter_first;
static entry *_Atomic enter_go;
static bool forked;

__thread struct thread gorun_thread = {.enter = enter_first};

bool gorun_is_loaded(void) { return enter_go && !forked; }
bool gorun_is_forked(void) { return forked; }

// All that is called from Go takes integers and pointers, which a variadic call passes as any other does.
typedef intptr_t callback(intptr_t, ...);

// With no function, invoke returns the frame of the call that this thread is in.
static intptr_t invoke(intptr_t function, intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f) {
    struct frame *frame = gorun_thread.frame;
    if (!function)
        return (intptr_t)frame;
    // The function may call MPI, and one of Go's own threads needs nothing of what enter_first does.
    gorun_thread.enter = enter_go;
    gorun_thread.frame = NULL;
    intptr_t result = ((callback *)function)(a, b, c, d, e, f);
    gorun_thread.frame = frame;
    return result;
}

int gorun_call_handler(struct frame *frame) {
    ((callback *)frame->args[0])(frame->args[1], frame->args[2], frame->args[3]);
    return (int)*(intptr_t *)frame->args[4];
}

void gorun_flush(void) {
    fflush(stdout);
    fflush(stderr);
}

// fail runs none of the program's exit handlers, which may call MPI.
static _Noreturn void fail(const char *what, const char *detail) {
    fprintf(stderr, "mpi: %s%s\n", what, detail);
    gorun_flush();
    _exit(1);
}

void gorun_refuse_nested_call(void) {
    fail("a signal handler has called MPI, or has jumped out of it, in the middle of another call", "; only MPI_Abort may be called there");
}

// find returns the path of libgorun.so. That is installed beside the standard front, and above MPICH's.
// gorun names it where it has copied both to another host.
static const char *find(char path[static 2 * PATH_MAX]) {
    const char *copy = getenv("GORUN_LIBRARY");
    if (copy)
        return copy;
    Dl_info self;
    if (!dladdr(&forked, &self) || !realpath(self.dli_fname, path))
        fail("gorun's library has been moved or removed", "");
    strcpy(strrchr(path, '/'), gorun_front.mpich ? "/../libgorun.so" : "/libgorun.so");
    return path;
}

// A preloaded front takes the calls of any program, even of one whose handles are not MPICH's.
static void refuse_other_abi(void) {
    static const char *const others[] = {"libmpi_abi.so.1", "libmpi.so.40"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (dlopen(others[i], RTLD_LAZY | RTLD_NOLOAD))
            fail("-mpich is for programs that were built with MPICH, but this one uses ", others[i]);
}

// A child has only the thread that forked, and none of Go's.
static void note_fork(void) {
    forked = true;
    gorun_thread.enter = enter_first;
    gorun_remove_signals();
}

static jmp_buf before_staying;

static void jump_back(void) { _longjmp(before_staying, 1); }

// Go takes a global lock for each call from a thread that is not already in a call from Go, which is a third of the crossing.
// So Go calls this thread once, and is never returned to. Only one thread does so, since Go's frames outlast it.
static void stay_in_go(void *library) {
    void (*stay)(__typeof__(invoke) *, void (*)(void)) = dlsym(library, "gorun_stay");
    struct thread before = gorun_thread;
    if (!_setjmp(before_staying))
        stay(invoke, jump_back);
    gorun_thread = before;
}

static void load(void) {
    char path[2 * PATH_MAX];
    if (gorun_front.mpich)
        refuse_other_abi();
    gorun_save_signals();
    pthread_atfork(NULL, NULL, note_fork);
    void *library = dlopen(find(path), RTLD_NOW | RTLD_LOCAL);
    entry *found = library ? (entry *)dlsym(library, "gorun_enter") : NULL;
    if (!found)
        fail("gorun's library cannot be loaded: ", dlerror());
    struct front front = gorun_front;
    front.invoke = invoke;
    front.flush = gorun_flush;
    front.environment = environ;
    found(&(struct frame){.args = {(intptr_t)&front}});
    stay_in_go(library);
    gorun_restore_signals();
    enter_go = found;
}

// The threads that Go starts meanwhile take after this one, and all later ones after them. So they block the program's
// signals, trap on no floating-point exception, and have our name. Go also unblocks some signals of this thread, which is undone.
static int64_t enter_first(struct frame *frame) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked)
        fail("MPI cannot be called in a child that was forked after its parent's first call", "");
    sigset_t all, mask;
    fenv_t floating_point;
    char name[16];
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    feholdexcept(&floating_point);
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, THREAD_NAME);

    gorun_adopt_thread();
    pthread_once(&once, load);
    gorun_thread.enter = enter_go;
    gorun_thread.enter(&(struct frame){0});

    prctl(PR_SET_NAME, name);
    fesetenv(&floating_point);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return gorun_thread.enter(frame);
}
