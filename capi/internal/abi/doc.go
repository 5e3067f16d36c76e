// Package abi is how Go sees a C program: the constants of the standard ABI, and the program's memory and functions.
//
// A program may have been built for MPICH's ABI. The types here translate whatever passes through them, so that their
// users see only the standard's values. A number that reaches the program by another way, such as the value of an
// attribute, must pass through its [Family].
//
// The machine is little-endian, and its pointers take 8 bytes.
package abi

//go:generate go run ../gen -constants constants.go
