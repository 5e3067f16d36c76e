/* A cube of doubles in one file, for yardstick.c. ../yardstick/files.go does the same work, and says what that is.
 * Like SaveArray, a save makes a new file and syncs it. It has no header to write, and nothing to rename. */
#include <unistd.h>

static double timed(void (*step)(int), int steps);
static struct {
    char path[4096];
    int edge, from[3], part[3]; /* edge is that of the file, or 0 if there is none */
    double *cells;
    MPI_Datatype place;
} stored;

static int is_file_kind(const char *name) { return !strncmp(name, "save", 4) || !strncmp(name, "load", 4); }
static int stored_count(void) { return stored.part[0] * stored.part[1] * stored.part[2]; }
static void succeeded(int status) { check(status == MPI_SUCCESS); }
static void remove_stored(void) {
    if (rank == 0 && stored.edge) unlink(stored.path);
    stored.edge = 0;
}
static MPI_File open_stored(int mode) {
    MPI_File file;
    succeeded(MPI_File_open(WORLD, stored.path, mode, MPI_INFO_NULL, &file));
    succeeded(MPI_File_set_view(file, 0, MPI_DOUBLE, stored.place, "native", MPI_INFO_NULL));
    return file;
}
static void save(int i) {
    MPI_File file = open_stored(MPI_MODE_CREATE | MPI_MODE_WRONLY);
    (void)i;
    succeeded(MPI_File_write_all(file, stored.cells, stored_count(), MPI_DOUBLE, MPI_STATUS_IGNORE));
    succeeded(MPI_File_sync(file));
    succeeded(MPI_File_close(&file));
}
static void load(int i) {
    MPI_File file = open_stored(MPI_MODE_RDONLY);
    (void)i;
    succeeded(MPI_File_read_all(file, stored.cells, stored_count(), MPI_DOUBLE, MPI_STATUS_IGNORE));
    succeeded(MPI_File_close(&file));
}
/* Each cell holds its index in the cube. */
static void visit_cells(int edge, int filling) {
    double *cell = stored.cells;
    for (int i = stored.from[0]; i < stored.from[0] + stored.part[0]; i++)
        for (int j = stored.from[1]; j < stored.from[1] + stored.part[1]; j++)
            for (int k = stored.from[2]; k < stored.from[2] + stored.part[2]; k++, cell++) {
                double index = (i * edge + j) * edge + k;
                if (filling) *cell = index; else check(*cell == index);
            }
}
static void run_file(const char *workload, const char *name) {
    int thin = !strcmp(name + 4, "thin"), saves = name[0] == 's', dims[] = {thin, thin, 0}, edge = 1;
    while ((long)(edge + 1) * (edge + 1) * (edge + 1) <= n / 8) edge++;
    int sizes[] = {edge, edge, edge};
    MPI_Dims_create(size, 3, dims);
    for (int dim = 2, rest = rank; dim >= 0; rest /= dims[dim--]) {
        stored.from[dim] = edge * (rest % dims[dim]) / dims[dim];
        stored.part[dim] = edge * (rest % dims[dim] + 1) / dims[dim] - stored.from[dim];
    }
    MPI_Type_create_subarray(3, sizes, stored.part, stored.from, MPI_ORDER_C, MPI_DOUBLE, &stored.place);
    MPI_Type_commit(&stored.place);
    stored.cells = malloc(stored_count() * sizeof *stored.cells);

    double saving = 0;
    if (saves || stored.edge != edge) {
        visit_cells(edge, 1);
        remove_stored();
        snprintf(stored.path, sizeof stored.path, "%s/yardstick-%d", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", (int)getpid());
        MPI_Bcast(stored.path, sizeof stored.path, MPI_CHAR, 0, WORLD);
        stored.edge = edge;
        saving = timed(save, 1);
    }
    memset(stored.cells, 0xff, stored_count() * sizeof *stored.cells);
    double loading = timed(load, 1);
    visit_cells(edge, 0);
    if (rank == 0) printf("%s %.4f 0 0\n", workload, (saves ? saving : loading) * 1e6);
    free(stored.cells);
    MPI_Type_free(&stored.place);
}
