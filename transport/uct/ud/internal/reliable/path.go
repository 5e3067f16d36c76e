package reliable

// Sizes of datagram, with the header.
const (
	ethernetSize = 1500 - 48 // under IPv6
	safeSize     = 1280 - 48 // what every IPv6 link carries
	minSize      = MaxHeaderSize
)

// A path knows how much payload fits a datagram. Where large ones vanish with no
// word from a router, it steps down to Ethernet's size and then to IPv6's least.
type path struct {
	segment int // the most payload in one datagram
	local   bool
	proven  int // the most that has arrived in one
	misses  int // round trips in a row that lost a large datagram
	suspect int // the least payload of those; none as large has arrived since
}

// Chance alone seldom loses so many in a row. A size that has worked gets more tries.
const (
	unprovenMisses = 5
	provenMisses   = 12
)

func (p *path) shrink(size int) {
	if segment := max(size, minSize) - HeaderSize; segment < p.segment {
		p.segment, p.misses = segment, 0
	}
}

// stepBelow returns the largest common size of datagram that is too small for payload, or 0.
func stepBelow(payload int) int {
	for _, size := range [...]int{ethernetSize, safeSize} {
		if HeaderSize+payload > size {
			return size
		}
	}
	return 0
}

func (p *path) arrived(payload int) {
	p.proven = max(p.proven, payload)
	if payload >= p.suspect {
		p.misses = 0
	}
}

// lost takes the first loss of a round trip.
func (p *path) lost(payload int) {
	step := stepBelow(payload)
	if p.local || step == 0 || payload > p.segment {
		return
	}
	if p.misses == 0 || payload < p.suspect {
		p.suspect = payload
	}
	if p.misses++; p.misses >= provenMisses || p.misses >= unprovenMisses && p.suspect > p.proven {
		p.shrink(step)
	}
}
