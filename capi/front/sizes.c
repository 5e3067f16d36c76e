// Programs ask for a datatype's size in their inner loops, and for a count after each receive. So the size of a
// predefined one stays here, once Go has told it. All that is unusual, and every error, is still Go's. front.c includes this.

// Each is | handle 32 | size 32 |.
static _Atomic uint64_t sizes[256];

// known_size returns 0 unless MPI is running, and the size is known.
static int known_size(MPI_Datatype type) {
    uint64_t known = atomic_load_explicit(&sizes[(uintptr_t)type % 256], memory_order_relaxed);
    return world_size && known >> 32 == (uintptr_t)type ? (int)known : 0;
}

// learn_size takes the result of a call on the datatype, and returns it. The handles that can be freed are those of abi.Handle.
static int learn_size(MPI_Datatype type, int code) {
    uintptr_t handle = (uintptr_t)type;
    int size;
    if (code == MPI_SUCCESS && (handle >> 26 == 0 || handle >> 30 == 1) && go_MPI_Type_size(type, &size) == MPI_SUCCESS)
        sizes[handle % 256] = (uint64_t)handle << 32 | (uint32_t)size;
    return code;
}

int PMPI_Type_size(MPI_Datatype type, int *size) {
    int known = known_size(type);
    return known && size ? put(size, known) : learn_size(type, go_MPI_Type_size(type, size));
}

// The fields are those of abi.Status. Either ABI ignores a status by a pointer below 2.
int PMPI_Get_count(const MPI_Status *status, MPI_Datatype type, int *count) {
    int size = known_size(type);
    if (size && count && (uintptr_t)status > 1) {
        int bytes = status->MPI_internal[0], high = status->MPI_internal[1];
        if (bytes >= 0 && high == 0 && bytes % size == 0)
            return put(count, bytes / size);
    }
    return learn_size(type, go_MPI_Get_count(status, type, count));
}

int PMPI_Type_size_c(MPI_Datatype type, MPI_Count *size) { return go_MPI_Type_size_c(type, size); }
int PMPI_Get_count_c(const MPI_Status *status, MPI_Datatype type, MPI_Count *count) { return go_MPI_Get_count_c(status, type, count); }
