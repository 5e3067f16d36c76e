// Groups are made and compared by the standard's rules of order.
// ranks: 4
#include "check.h"

static MPI_Group world;

// holds checks a group's members as ranks of the world, and frees it.
static void holds(MPI_Group group, int count, const int *want) {
    int n, ranks[4] = {0, 1, 2, 3}, got[4];
    MPI_Group_size(group, &n);
    EQUAL(n, count);
    MPI_Group_translate_ranks(group, n, ranks, world, got);
    for (int i = 0; i < n; i++)
        EQUAL(got[i], want[i]);
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

int main(void) {
    start();
    return_errors();
    MPI_Group a, b, c;
    int result;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &a);
    MPI_Group_excl(world, 2, (int[]){3, 0}, &b);
    MPI_Group_rank(a, &result);
    EQUAL(result, ((int[]){1, MPI_UNDEFINED, 2, 0})[rank]);

    MPI_Group_union(a, b, &c);
    MPI_Group_compare(c, world, &result);
    EQUAL(result, MPI_SIMILAR);
    holds(c, 4, (int[]){3, 0, 2, 1});
    MPI_Group_intersection(a, b, &c);
    holds(c, 1, (int[]){2});
    MPI_Group_difference(a, b, &c);
    holds(c, 2, (int[]){3, 0});
    MPI_Group_difference(a, world, &c);
    MPI_Group_compare(c, MPI_GROUP_EMPTY, &result);
    EQUAL(result, MPI_IDENT);
    MPI_Group_free(&c);
    MPI_Group_range_incl(world, 2, (int[][3]){{3, 0, -2}, {0, 0, 1}}, &c);
    holds(c, 3, (int[]){3, 1, 0});
    MPI_Group_range_excl(world, 1, (int[][3]){{0, 3, 2}}, &c);
    holds(c, 2, (int[]){1, 3});

    int translated[2];
    MPI_Group_translate_ranks(a, 2, (int[]){MPI_PROC_NULL, 0}, b, translated);
    EQUAL(translated[0], MPI_PROC_NULL);
    EQUAL(translated[1], MPI_UNDEFINED);
    FAILS(MPI_Group_incl(world, 1, (int[]){4}, &c), MPI_ERR_RANK);
    FAILS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 3, 0}}, &c), MPI_ERR_ARG);
    holds(a, 3, (int[]){3, 0, 2});
    holds(b, 2, (int[]){1, 2});
    MPI_Group_free(&world);
    return MPI_Finalize();
}
