// Package fileio lets the ranks of a communicator write and read one file together, as MPI-IO does with a subarray
// view. It knows nothing of element types or of file formats.
//
// A [Group] is the ranks that are in one such call. Each of its methods is collective, and gives an error to all ranks
// if any has one (group.go). [Group.Replace] makes a file that takes another's place only once it is whole (replace.go),
// and [Group.Read] makes sure that all ranks read the same one (read.go).
//
// Data moves in tiles, which are boxes that are contiguous in the file (box.go). If the ranks' parts lie in the file in
// long runs, each rank writes its own. Otherwise the I/O has two phases (transfer.go). In each round, every rank
// gathers one tile from the ranks that hold its pieces, and writes it in one call. Reading is the reverse.
// Either way a rank's scratch memory is at most two tiles.
package fileio
