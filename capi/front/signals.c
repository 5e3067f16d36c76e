// Go's own threads take a few signals, on stacks that have no room for a handler. So once Go is loaded,
// every handler should ask for the alternate stack. Go sees to those that it finds, and these functions, which stand
// in for the C library's, see to those that come later.
#define _GNU_SOURCE
#include "guest.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

static atomic_bool needs_alternate_stack;

// It is a constructor since dlsym is not safe in a handler, but another library's may come first.
static sigaction_function *_Atomic next_sigaction;
__attribute__((constructor)) static void find_sigaction(void) { next_sigaction = (sigaction_function *)dlsym(RTLD_NEXT, "sigaction"); }

// The C library comes before this one if that is only another library's dependency, and so is not next.
extern sigaction_function __sigaction;

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction changed;
    if (needs_alternate_stack && action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        changed = *action;
        changed.sa_flags |= SA_ONSTACK;
        action = &changed;
    }
    if (!next_sigaction)
        find_sigaction();
    return (next_sigaction ? next_sigaction : __sigaction)(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    struct sigaction old;
    return set_action(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old) ? SIG_ERR : old.sa_handler;
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) { return set_action(number, action, old); }
sighandler_t signal(int number, sighandler_t handler) { return set_handler(number, handler, SA_RESTART); }
// A program in strict ISO C calls this for signal.
sighandler_t __sysv_signal(int number, sighandler_t handler) { return set_handler(number, handler, SA_RESETHAND | SA_NODEFER); }

// These are the signals that Go takes. It passes on a fault or a broken pipe of the program's.
static struct {
    int number;
    struct sigaction program, go;
} taken[] = {{.number = SIGSEGV}, {.number = SIGBUS}, {.number = SIGFPE}, {.number = SIGPIPE}, {.number = SIGURG}};

#define TAKEN (sizeof taken / sizeof *taken)

void gorun_save_signals(void) {
    needs_alternate_stack = true;
    for (size_t i = 0; i < TAKEN; i++)
        set_action(taken[i].number, NULL, &taken[i].program);
}

// A bad pointer faults again on return, and then does what it would have done in any other library.
static void on_fault(int number, siginfo_t *info, void *context) {
    size_t i = 0;
    while (taken[i].number != number)
        i++;
    if (gorun_explain_fault(info))
        set_action(number, &taken[i].program, NULL);
    else
        taken[i].go.sa_sigaction(number, info, context);
}

void gorun_restore_signals(void) {
    for (size_t i = 0; i < TAKEN; i++) {
        int number = taken[i].number;
        set_action(number, NULL, &taken[i].go);
        if (number == SIGSEGV || number == SIGBUS) {
            struct sigaction ours = taken[i].go;
            ours.sa_sigaction = on_fault;
            set_action(number, &ours, NULL);
        }
        // Go is built to send no SIGURG. An ignored SIGPIPE suits it too, and must reach the program's children.
        if (number == SIGURG || (number == SIGPIPE && taken[i].program.sa_handler == SIG_IGN))
            set_action(number, &taken[i].program, NULL);
    }
}

void gorun_remove_signals(void) {
    for (size_t i = 0; i < TAKEN; i++) {
        struct sigaction now;
        if (set_action(taken[i].number, NULL, &now) == 0 && (now.sa_sigaction == on_fault || now.sa_handler == taken[i].go.sa_handler))
            set_action(taken[i].number, &taken[i].program, NULL);
    }
}
