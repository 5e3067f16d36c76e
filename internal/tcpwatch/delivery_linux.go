package tcpwatch

import (
	"time"

	"golang.org/x/sys/unix"
)

// Inspect asks the kernel how a TCP connection stands.
//
// Retransmits counts the timeouts since data was last acknowledged. Probes counts the
// questions to a full receiver since its last answer, and the tries without a route.
func Inspect(fd int) Delivery {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return Delivery{}
	}
	tries := uint64(info.Retransmits) + uint64(info.Probes)
	// Where only one way is cut, packets still come, and acknowledge nothing. A full receiver has nothing else to say.
	answers := info.Bytes_acked
	if info.Snd_wnd == 0 {
		answers += uint64(info.Segs_in)
	}
	return Delivery{Pending: info.Unacked > 0 || info.Notsent_bytes > 0, Overdue: tries > 0, Tries: tries, Answers: answers}
}

// LimitSilence has the kernel break a connection whose data or keep-alive probes go unanswered for so long,
// or for its own time if that is 0. It suits only a handshake: a receiver that stays full counts as silent.
func LimitSilence(fd int, limit time.Duration) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds()))
}
