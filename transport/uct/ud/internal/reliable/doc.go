// Package reliable makes an ordered stream of bytes out of datagrams that may be
// lost, repeated or reordered. It does no I/O and reads no clock: datagrams and
// the time go in, and datagrams and bytes come out.
//
// Bytes are numbered by their offset in the stream, so that they can be cut anew
// when the path's MTU falls. Transmissions are numbered too, by a serial that
// never repeats. An acknowledgement lists all the bytes that have arrived and
// the highest serial seen, and so shows exactly what was overtaken and lost.
//
// Nothing is sent again without that evidence. When acknowledgements stop, the
// sender only probes for one, with an empty datagram. A peer that is computing
// or stopped therefore costs neither retransmissions nor congestion window.
package reliable
