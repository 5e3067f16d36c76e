// The library's threads take none of the program's signals, and do not outlive its own. It moves none of those between cores.
// on: standard
// ranks: 1 5
// output: the last thread
#define _GNU_SOURCE
#include "check.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel kills the process if this thread sets an affinity, even for a moment.
static void forbid_moves(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_sched_setaffinity, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(rules), rules}), 0);
}

static void *finish(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    usleep(100000);
    puts("the last thread");
    return NULL;
}

int main(void) {
    start();
    forbid_moves();
    for (int i = 0; i < 200; i++)
        MPI_Barrier(MPI_COMM_WORLD);

    // A thread that did not block this signal would die of it.
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGTERM);
    usleep(10000);
    EQUAL(sigwaitinfo(&wanted, NULL), SIGTERM);

    MPI_Finalize();
    pthread_t last;
    pthread_create(&last, NULL, finish, (void *)pthread_self());
    pthread_exit(NULL);
}
