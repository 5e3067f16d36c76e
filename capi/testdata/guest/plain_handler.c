// A handler that lacks SA_ONSTACK, as it may when the library was opened by dlopen, has a whole stack in a call too.
// on: standard
#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>
#include <signal.h>
#include <time.h>

static volatile sig_atomic_t handled;

static void use_stack(int number) {
    volatile char deep[1 << 20];
    for (size_t i = 0; i < sizeof deep; i += 8)
        deep[i] = number;
    handled++;
}

int main(void) {
    start();
    sighandler_t (*plain_signal)(int, sighandler_t) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "signal");
    plain_signal(SIGVTALRM, use_stack);
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM}, &timer);
    // Most of the time goes to Go's code, and each round leaves garbage, so that the collector looks at the stack.
    static char value[1000];
    memset(value, 'x', sizeof value - 1);
    MPI_Info info;
    MPI_Info_create(&info);
    for (int round = 0; round < 40; round++) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 300000}, NULL);
        for (int i = 0; i < 500 || handled <= round; i++)
            MPI_Info_set(info, "key", value);
    }
    return MPI_Finalize();
}
