// Handlers from before MPI_Init get the signals that Go has since taken, whether those are sent or are faults.
// on: standard mpich-abi
// ranks: 1
#include "check.h"

#include <setjmp.h>
#include <signal.h>

static volatile sig_atomic_t last;
static sigjmp_buf escape;

static void note(int number) { last = number; }

static void note_or_jump(int number, siginfo_t *info, void *context) {
    (void)context;
    if (last = number, info->si_code > 0)
        siglongjmp(escape, 1);
}

int main(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_or_jump, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESETHAND}, NULL);
    signal(SIGPIPE, note);
    signal(SIGFPE, SIG_IGN);
    start();

    const int handled[] = {SIGSEGV, SIGBUS, SIGPIPE};
    for (int i = 0; i < LENGTH(handled); i++) {
        raise(handled[i]);
        raise(SIGFPE);
        EQUAL(last, handled[i]);
    }
    CHECK(signal(SIGBUS, SIG_DFL) == SIG_DFL);
    if (sigsetjmp(escape, 1) == 0)
        FAIL("read %d", *(volatile int *)(size_t)rank);
    EQUAL(last, SIGSEGV);
    return MPI_Finalize();
}
