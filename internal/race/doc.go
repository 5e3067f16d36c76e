// Package race tells the race detector what it cannot see: that a send happens before its
// delivery, through shared memory or a raw system call, and that a pending request owns its
// buffers. Without the detector the calls compile to nothing.
package race
