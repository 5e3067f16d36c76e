// Package capi is gorun's C library: MPI 5.0's standard ABI, and MPICH's. It has no Go interface. docs/c.md is its manual.
//
// A call passes through these parts, of which all but the first are under internal:
//
//	front     the thin C library that a program links. It puts the arguments in a frame, and loads the rest on first need.
//	bridge    the one way from C into Go and back, and the only package that uses cgo
//	dispatch  reads the frame, translates MPICH's values, looks handles up, and gives any error to its handler
//	chapters  env, p2p and the others: plain Go functions, which see only the standard ABI's values
//	object    what the chapters share: handles, communicators, datatypes, requests, errors
//	abi       the constants, and all access to the program's memory
//
// Package table lists every function and constant. From that, package gen writes mpi.h, the fronts and the dispatch when the
// library is built. It binds a row of the table to the Go function whose comment begins "Send implements MPI_Send".
package capi
