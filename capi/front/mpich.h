#define GORUN_MPICH 1

typedef long MPI_Aint;
typedef long long MPI_Offset;
typedef long long MPI_Count;

typedef struct {
    int MPI_internal[2];
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status, MPI_F08_status;

typedef int MPI_Comm, MPI_Group, MPI_Datatype, MPI_Op, MPI_Request, MPI_Message, MPI_Win, MPI_Info, MPI_Errhandler, MPI_Session;
typedef struct file *MPI_File;

typedef void MPIX_User_function_x(void *in, void *inout, MPI_Count count, MPI_Datatype datatype, void *extra_state);
typedef void MPIX_Comm_errhandler_function_x(MPI_Comm comm, int code, void *extra_state);
typedef void MPIX_Win_errhandler_function_x(MPI_Win win, int code, void *extra_state);
typedef void MPIX_File_errhandler_function_x(MPI_File file, int code, void *extra_state);
typedef void MPIX_Destructor_function(void *extra_state);
