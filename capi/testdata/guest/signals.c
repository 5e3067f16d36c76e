// Masks, handlers and alternate stacks stay the program's, and a handler has a whole stack even in the middle of a call.
#define _GNU_SOURCE
#include "check.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t handled;
static sigjmp_buf escape;

static void use_stack(int number) {
    volatile char deep[256 << 10];
    for (size_t i = 0; i < sizeof deep; i += 64)
        deep[i] = number;
    handled++;
}

static void jump(int number) { siglongjmp(escape, number); }

static sighandler_t handler_of(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    return action.sa_handler;
}

static void *check_thread(void *unused) {
    static char own[64 << 10];
    stack_t stack = {.ss_sp = own, .ss_size = sizeof own};
    sigset_t mask;
    sigfillset(&mask);
    sigaltstack(&stack, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    MPI_Barrier(MPI_COMM_SELF);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    CHECK(sigismember(&mask, SIGCHLD) && sigismember(&mask, SIGPROF) && sigismember(&mask, SIGURG));
    sigaltstack(NULL, &stack);
    CHECK(stack.ss_sp == own);
    return unused;
}

// Rank 0 is interrupted again and again, while it spins and while it sleeps.
static void interrupt_calls(void) {
    signal(SIGALRM, use_stack);
    if (rank == 0)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (int enough = 0; !enough;) {
        if (rank == 0) {
            enough = handled > 50;
            MPI_Send(&enough, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&enough, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            usleep(5000);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGURG, use_stack);
    start_threads();
    CHECK(handler_of(SIGPIPE) == SIG_IGN && handler_of(SIGURG) == use_stack);
    CHECK(handler_of(SIGTERM) == SIG_DFL);

    pthread_t thread;
    pthread_create(&thread, NULL, check_thread, NULL);
    pthread_join(thread, NULL);
    interrupt_calls();

    signal(SIGSEGV, jump);
    if (sigsetjmp(escape, 1) == 0)
        FAIL("read %d", *(volatile int *)(size_t)(8 * rank));
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
