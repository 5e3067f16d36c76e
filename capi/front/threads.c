// What a thread of the program's gets on its first call, and gives back when it ends.
#define _GNU_SOURCE
#include "guest.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The program's handlers were written for an ordinary stack, and Go's alternate one has only 32 KiB.
// Pages that are never touched cost nothing.
enum { STACK_SIZE = 8 << 20, GUARD_SIZE = 64 << 10 };

static pthread_key_t stack_key;

static bool is_programs(const char *thread) {
    char path[300], name[32] = "";
    if (atoi(thread) == 0 || atoi(thread) == getpid())
        return false;
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool ours = !fgets(name, sizeof name, file) || strcmp(name, THREAD_NAME "\n") == 0;
    fclose(file);
    return !ours;
}

static bool program_has_threads(void) {
    DIR *threads = opendir("/proc/self/task");
    bool found = !threads;
    for (struct dirent *thread; !found && (thread = readdir(threads));)
        found = is_programs(thread->d_name);
    if (threads)
        closedir(threads);
    return found;
}

// After main has called pthread_exit, a process ends with its last thread. Go's never end.
static void *exit_with_last_thread(void *unused) {
    pthread_setname_np(pthread_self(), THREAD_NAME);
    // A listing may miss a thread that starts as another ends.
    for (int quiet = 0; quiet < 3; usleep(10000))
        quiet = program_has_threads() ? 0 : quiet + 1;
    exit(0);
    return unused;
}

static void release_thread(void *stack) {
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_sp != stack || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
        munmap(stack, STACK_SIZE);
    pthread_t watcher;
    if (syscall(SYS_gettid) == getpid() && !gorun_is_forked())
        pthread_create(&watcher, NULL, exit_with_last_thread, NULL);
}

static void create_key(void) { pthread_key_create(&stack_key, release_thread); }

void gorun_adopt_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return; // Go gives it one of its own
    mprotect(stack, GUARD_SIZE, PROT_NONE);
    pthread_setspecific(stack_key, stack);
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL);
}
