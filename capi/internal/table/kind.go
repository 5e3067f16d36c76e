package table

// A Class says how the parameters of a kind are passed.
type Class uint8

// The classes.
const (
	Number Class = iota
	Handle
	Status
	Address  // the library passes it on, or reaches memory through it
	String   // a string that the library reads
	Text     // a string that the library writes, up to a limit of the ABI's
	Callback // a function of the program's
)

// A Kind is what a parameter means.
type Kind struct {
	Name  string
	Class Class
	// C is its type. Large, if there is one, is that in a large-count form.
	C, Large string
	// Go names its type in package abi, if it is a callback, and its error class if it is a string.
	Go string
}

// CType returns the type in one form of a function.
func (k *Kind) CType(large bool) string {
	if large && k.Large != "" {
		return k.Large
	}
	return k.C
}

var kinds = []Kind{
	{Name: "int", C: "int"},
	{Name: "flag", C: "int"},
	{Name: "length", C: "int"}, // of the text before it
	{Name: "range", C: "int"},  // first, last and stride
	{Name: "count", C: "int", Large: "MPI_Count"},
	{Name: "displ", C: "int", Large: "MPI_Aint"},
	{Name: "extent", C: "MPI_Aint", Large: "MPI_Count"},
	{Name: "aint", C: "MPI_Aint"},
	{Name: "offset", C: "MPI_Offset"},
	{Name: "large", C: "MPI_Count"},
	{Name: "double", C: "double"},

	// Each of these has a family of constants.
	{Name: "rank", C: "int"},
	{Name: "tag", C: "int"},
	{Name: "error", C: "int"},
	{Name: "thread", C: "int"},
	{Name: "keyval", C: "int"},
	{Name: "order", C: "int"},
	{Name: "distribution", C: "int"},
	{Name: "combiner", C: "int"},
	{Name: "typeclass", C: "int"},
	{Name: "comparison", C: "int"},
	{Name: "topology", C: "int"},
	{Name: "split", C: "int"},
	{Name: "lock", C: "int"},
	{Name: "assertion", C: "int"},
	{Name: "amode", C: "int"},
	{Name: "whence", C: "int"},
	{Name: "displacement", C: "MPI_Offset"},

	{Name: "comm", Class: Handle, C: "MPI_Comm"},
	{Name: "group", Class: Handle, C: "MPI_Group"},
	{Name: "datatype", Class: Handle, C: "MPI_Datatype"},
	{Name: "op", Class: Handle, C: "MPI_Op"},
	{Name: "request", Class: Handle, C: "MPI_Request"},
	{Name: "message", Class: Handle, C: "MPI_Message"},
	{Name: "win", Class: Handle, C: "MPI_Win"},
	{Name: "file", Class: Handle, C: "MPI_File"},
	{Name: "info", Class: Handle, C: "MPI_Info"},
	{Name: "errhandler", Class: Handle, C: "MPI_Errhandler"},
	{Name: "session", Class: Handle, C: "MPI_Session"},

	{Name: "status", Class: Status, C: "MPI_Status"},

	{Name: "data", Class: Address, C: "const void *"}, // this and the next may be MPI_IN_PLACE and its like
	{Name: "buffer", Class: Address, C: "void *"},
	{Name: "pointer", Class: Address, C: "void *"},
	{Name: "chars", Class: Address, C: "char *"},
	{Name: "argc", Class: Address, C: "int *"},
	{Name: "argv", Class: Address, C: "char **"},
	{Name: "pargv", Class: Address, C: "char ***"},

	{Name: "string", Class: String, C: "const char *", Go: "ErrArg"},
	{Name: "key", Class: String, C: "const char *", Go: "ErrInfoKey"},
	{Name: "value", Class: String, C: "const char *", Go: "ErrInfoValue"},
	{Name: "text", Class: Text, C: "char *"},

	{Name: "user", Class: Callback, C: "MPI_User_function *", Large: "MPI_User_function_c *", Go: "UserFunction"},
	{Name: "user_x", Class: Callback, C: "MPIX_User_function_x *", Go: "UserFunctionX"},
	{Name: "destructor", Class: Callback, C: "MPIX_Destructor_function *", Go: "Destructor"},
	{Name: "query", Class: Callback, C: "MPI_Grequest_query_function *", Go: "QueryFunction"},
	{Name: "free", Class: Callback, C: "MPI_Grequest_free_function *", Go: "FreeFunction"},
	{Name: "cancel", Class: Callback, C: "MPI_Grequest_cancel_function *", Go: "CancelFunction"},
	{Name: "copy", Class: Callback, C: "MPI_Copy_function *", Go: "CopyFunction"},
	{Name: "comm_copy", Class: Callback, C: "MPI_Comm_copy_attr_function *", Go: "CopyFunction"},
	{Name: "type_copy", Class: Callback, C: "MPI_Type_copy_attr_function *", Go: "CopyFunction"},
	{Name: "win_copy", Class: Callback, C: "MPI_Win_copy_attr_function *", Go: "CopyFunction"},
	{Name: "delete", Class: Callback, C: "MPI_Delete_function *", Go: "DeleteFunction"},
	{Name: "comm_delete", Class: Callback, C: "MPI_Comm_delete_attr_function *", Go: "DeleteFunction"},
	{Name: "type_delete", Class: Callback, C: "MPI_Type_delete_attr_function *", Go: "DeleteFunction"},
	{Name: "win_delete", Class: Callback, C: "MPI_Win_delete_attr_function *", Go: "DeleteFunction"},
	{Name: "comm_errhandler", Class: Callback, C: "MPI_Comm_errhandler_function *", Go: "ErrorFunction"},
	{Name: "win_errhandler", Class: Callback, C: "MPI_Win_errhandler_function *", Go: "ErrorFunction"},
	{Name: "file_errhandler", Class: Callback, C: "MPI_File_errhandler_function *", Go: "ErrorFunction"},
	{Name: "session_errhandler", Class: Callback, C: "MPI_Session_errhandler_function *", Go: "ErrorFunction"},
	{Name: "comm_errhandler_x", Class: Callback, C: "MPIX_Comm_errhandler_function_x *", Go: "ErrorFunction"},
	{Name: "win_errhandler_x", Class: Callback, C: "MPIX_Win_errhandler_function_x *", Go: "ErrorFunction"},
	{Name: "file_errhandler_x", Class: Callback, C: "MPIX_File_errhandler_function_x *", Go: "ErrorFunction"},
	{Name: "conversion", Class: Callback, C: "MPI_Datarep_conversion_function *", Large: "MPI_Datarep_conversion_function_c *", Go: "ConversionFunction"},
	{Name: "file_extent", Class: Callback, C: "MPI_Datarep_extent_function *", Go: "ExtentFunction"},

	// Nothing reads these.
	{Name: "f08_status", C: "MPI_F08_status"},
	{Name: "t_enum", C: "MPI_T_enum"},
	{Name: "t_cvar", C: "MPI_T_cvar_handle"},
	{Name: "t_pvar", C: "MPI_T_pvar_handle"},
	{Name: "t_session", C: "MPI_T_pvar_session"},
	{Name: "t_registration", C: "MPI_T_event_registration"},
	{Name: "t_event", C: "MPI_T_event_instance"},
	{Name: "t_safety", C: "MPI_T_cb_safety"},
	{Name: "t_order", C: "MPI_T_source_order"},
	{Name: "t_callback", Class: Callback, C: "MPI_T_event_cb_function *"},
	{Name: "t_free", Class: Callback, C: "MPI_T_event_free_cb_function *"},
	{Name: "t_dropped", Class: Callback, C: "MPI_T_event_dropped_cb_function *"},
}

// KindOf returns the kind with this name, or nil.
func KindOf(name string) *Kind {
	for i := range kinds {
		if kinds[i].Name == name {
			return &kinds[i]
		}
	}
	return nil
}
