// The calls that ask about the library answer before, during and after its life.
#include "check.h"

#include <pthread.h>
#include <unistd.h>

static void check_state(int initialized, int finalized) {
    int flag, version, subversion;
    MPI_Initialized(&flag);
    EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    EQUAL(flag, finalized);
    MPI_Get_version(&version, &subversion);
    EQUAL(version * 10 + subversion, 50);
    MPI_Error_class(MPI_ERR_TRUNCATE, &flag);
    EQUAL(flag, MPI_ERR_TRUNCATE);
}

static void *ask_if_main(void *flag) {
    MPI_Is_thread_main(flag);
    return NULL;
}

int main(void) {
    check_state(0, 0);
    start_threads();
    check_state(1, 0);

    int value;
    MPI_Query_thread(&value);
    EQUAL(value, MPI_THREAD_MULTIPLE);
    ask_if_main(&value);
    EQUAL(value, 1);
    pthread_t other;
    pthread_create(&other, NULL, ask_if_main, &value);
    pthread_join(other, NULL);
    EQUAL(value, 0);

    EQUAL(size, 2);
    MPI_Comm_size(MPI_COMM_SELF, &value);
    EQUAL(value, 1);
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(MPI_COMM_SELF)) == MPI_COMM_SELF);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);

    char name[MPI_MAX_PROCESSOR_NAME], host[256];
    MPI_Get_processor_name(name, &value);
    gethostname(host, sizeof host);
    CHECK(strcmp(name, host) == 0);
    EQUAL(value, strlen(host));

    double began = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - began >= 0.002 && MPI_Wtick() > 0);

    MPI_Finalize();
    check_state(1, 1);
    return 0;
}
