package tcpwatch

import (
	"time"

	"golang.org/x/sys/unix"
)

// Inspect asks the kernel how a TCP connection stands. This one does not tell of its questions to a full receiver.
func Inspect(fd int) Delivery {
	info, err := unix.GetsockoptTCPConnectionInfo(fd, unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO)
	if err != nil {
		return Delivery{}
	}
	pending := info.Snd_sbbytes > 0
	return Delivery{Pending: pending, Overdue: pending && info.Snd_wnd > 0, Tries: info.Txretransmitpackets, Answers: info.Rxpackets}
}

// LimitSilence does nothing: the kernel's own limits hold.
func LimitSilence(int, time.Duration) {}
