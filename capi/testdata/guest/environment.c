// The library sees the variables that a program has set before MPI_Init.
// on: standard
// ranks: 1
// status: 1
// output: MPI_Init: .*pigeon
#include "check.h"

int main(void) {
    setenv("GORUN_PORTS", "pigeon", 1);
    start();
    return MPI_Finalize();
}
