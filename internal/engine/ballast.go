package engine

import "sync"

// Go collects a small heap after every 3 MiB or so, which a stream of requests fills in 10 ms,
// and a fifth of its time would go to that. So a process that has made very many takes
// ballast: memory that is never touched, but counts as live, and spaces collections out.
const (
	slabsBeforeBallast = 256
	ballastSize        = 8 << 20
)

var takeBallast = sync.OnceValue(func() *[ballastSize]byte { return new([ballastSize]byte) })

// reviewBallast is the background's job, so that cutting a handle stays short enough to inline.
func (p *pools) reviewBallast() {
	if p.slabsMade >= slabsBeforeBallast {
		takeBallast()
	}
}
