// An info object works before MPI_Init, and a communicator keeps only the hints that it knows.
// ranks: 1
#include "check.h"

int main(void) {
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_KEY + 1];
    int length = 3, found, n;
    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "colour", "green");
    MPI_Info_get_string(info, "colour", &length, text, &found);
    CHECK(found && length == 6 && !strcmp(text, "gr"));
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(copy, "colour");
    MPI_Info_get_nkeys(info, &n);
    EQUAL(n, 2);
    MPI_Info_get_nthkey(copy, 0, text);
    CHECK(!strcmp(text, "mpi_assert_no_any_tag"));

    MPI_Info before, after;
    MPI_Info_create_env(0, NULL, &before);
    start();
    MPI_Info_create_env(0, NULL, &after);
    MPI_Info_get_nkeys(before, &n);
    MPI_Info_get_nkeys(after, &length);
    EQUAL(length, n);
    MPI_Info_free(&before);
    MPI_Info_free(&after);
    return_errors();
    FAILS(MPI_Info_delete(copy, "colour"), MPI_ERR_INFO_NOKEY);
    FAILS(MPI_Info_set(copy, "", "x"), MPI_ERR_INFO_KEY);
    MPI_Info_free(&copy);
    MPI_Comm comm;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Comm_get_info(comm, &copy);
    length = sizeof text;
    MPI_Info_get_string(copy, "colour", &length, text, &found);
    CHECK(!found);
    MPI_Info_get_string(copy, "mpi_assert_no_any_tag", &length, text, &found);
    CHECK(found && !strcmp(text, "true"));
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
