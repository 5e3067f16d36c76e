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

// These are the signals that Go takes.
static struct taken {
    int number;
    struct sigaction program, go;
} taken[] = {{.number = SIGSEGV}, {.number = SIGBUS}, {.number = SIGFPE}, {.number = SIGPIPE}, {.number = SIGURG}};

#define TAKEN (sizeof taken / sizeof *taken)

void gorun_save_signals(void) {
    needs_alternate_stack = true;
    for (size_t i = 0; i < TAKEN; i++)
        set_action(taken[i].number, NULL, &taken[i].program);
}

// act_as_program does what the signal would have done if Go had not taken it.
static void act_as_program(const struct taken *t, siginfo_t *info, void *context) {
    bool faults_again = t->number != SIGPIPE && info->si_code > 0;
    if (t->program.sa_handler == SIG_DFL || (t->program.sa_handler == SIG_IGN && faults_again)) {
        set_action(t->number, &t->program, NULL);
        if (!faults_again)
            raise(t->number);
    } else if (t->program.sa_handler != SIG_IGN) {
        if (t->program.sa_flags & SA_RESETHAND)
            set_handler(t->number, SIG_DFL, 0);
        if (t->program.sa_flags & SA_SIGINFO)
            t->program.sa_sigaction(t->number, info, context);
        else
            t->program.sa_handler(t->number);
    }
}

// Go would take a signal in the program's code for its own, on any thread that it has called.
static void on_taken(int number, siginfo_t *info, void *context) {
    const struct taken *t = taken;
    while (t->number != number)
        t++;
    if (!gorun_runs_library())
        act_as_program(t, info, context);
    else if ((number == SIGSEGV || number == SIGBUS) && gorun_explain_fault(info))
        set_action(number, &t->program, NULL); // it faults again on return, as it would have in any other library
    else
        t->go.sa_sigaction(number, info, context);
}

void gorun_restore_signals(void) {
    for (size_t i = 0; i < TAKEN; i++) {
        int number = taken[i].number;
        set_action(number, NULL, &taken[i].go);
        struct sigaction ours = taken[i].go;
        ours.sa_sigaction = on_taken;
        // Go is built to send no SIGURG. An ignored SIGPIPE suits it too, and must reach the program's children.
        bool stays_programs = number == SIGURG || (number == SIGPIPE && taken[i].program.sa_handler == SIG_IGN);
        set_action(number, stays_programs ? &taken[i].program : &ours, NULL);
    }
}

void gorun_remove_signals(void) {
    for (size_t i = 0; i < TAKEN; i++) {
        struct sigaction now;
        if (set_action(taken[i].number, NULL, &now) == 0 && (now.sa_sigaction == on_taken || now.sa_handler == taken[i].go.sa_handler))
            set_action(taken[i].number, &taken[i].program, NULL);
    }
}
