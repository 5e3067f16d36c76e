// Package race tells the race detector that a send happens before its delivery,
// which it cannot see through shared memory or a raw system call. Without the
// detector the calls compile to nothing.
package race
