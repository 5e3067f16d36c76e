// What only MPICH's ABI has. front.c includes it.

// A program reads these, so they can have the standard ABI's values.
int *const MPI_UNWEIGHTED = (int *)10;
int *const MPI_WEIGHTS_EMPTY = (int *)11;

// Only Fortran needs these.
int *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ, *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
int MPIR_fortran_false = 0, MPIR_fortran_true = 1;

void *const MPI_T_PVAR_ALL_HANDLES = (void *)1;

int MPIR_Dup_fn(MPI_Comm comm, int keyval, void *extra_state, void *in, void *out, int *flag) {
    (void)comm, (void)keyval, (void)extra_state;
    *(void **)out = in;
    return put(flag, true);
}

CONVERT_ALL(c2f, f2c)

// A status is laid out alike in all three languages.
static int copy_status(const void *from, void *to) {
    if ((uintptr_t)from <= (uintptr_t)MPI_STATUS_IGNORE || (uintptr_t)to <= (uintptr_t)MPI_STATUS_IGNORE)
        return MPI_ERR_ARG;
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

int PMPI_Status_c2f(const MPI_Status *from, int *to) { return copy_status(from, to); }
int PMPI_Status_f2c(const int *from, MPI_Status *to) { return copy_status(from, to); }
int PMPI_Status_c2f08(const MPI_Status *from, MPI_F08_status *to) { return copy_status(from, to); }
int PMPI_Status_f082c(const MPI_F08_status *from, MPI_Status *to) { return copy_status(from, to); }
int PMPI_Status_f2f08(const int *from, MPI_F08_status *to) { return copy_status(from, to); }
int PMPI_Status_f082f(const MPI_F08_status *from, int *to) { return copy_status(from, to); }

int PMPI_Address(void *location, MPI_Aint *address) { return PMPI_Get_address(location, address); }

// No buffer may be in a GPU's memory.
int PMPIX_Query_cuda_support(void) { return false; }
int PMPIX_Query_hip_support(void) { return false; }
int PMPIX_Query_ze_support(void) { return false; }

int PMPIX_GPU_query_support(int gpu_type, int *flag) {
    (void)gpu_type;
    return put(flag, false);
}
