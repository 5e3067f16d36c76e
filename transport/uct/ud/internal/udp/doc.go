// Package udp is a non-blocking Linux UDP socket that moves many datagrams with
// one system call, and reports those that fail. Go's scheduler is not in the
// way, and a datagram costs no allocation.
package udp
