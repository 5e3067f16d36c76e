// The C half of a job with main.go. Given the name of a folder, it dies unless it has done so before.
#include "check.h"

#include <signal.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
    start();
    if (argc > 1 && mkdir(argv[1], 0777) == 0)
        raise(SIGKILL);
    MPI_Comm copy;
    MPI_Group group;
    int sum = rank;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, copy);
    MPI_Comm_group(copy, &group);
    MPI_Group_rank(group, &rank);
    printf("C: rank %d of %d has %d\n", rank, size, sum);
    return MPI_Finalize();
}
