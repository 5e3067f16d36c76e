// Package object holds what the chapters of the C library share: the objects that handles name, errors and their
// handlers, and the state of the library. Each kind of object has a file, with a [Table] that is named for it.
package object
