// Command library is libgorun.so, the Go half of the C library, when make install-c builds it.
package main

func main() {}
