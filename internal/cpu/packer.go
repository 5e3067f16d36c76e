package cpu

import "time"

// A Source packs its next bytes into all of dst.
type Source interface{ Pack(dst []byte) int }

// An AdaptivePacker packs into memory that another core will read. It does so in place, unless plain stores are so
// slow there that it pays to pack in this core's cache and copy from that, as an [AdaptiveCopier] would.
//
// Its zero value is ready. It is not safe for concurrent use.
type AdaptivePacker struct{ tuner tuner }

// Pack fills dst. It may use scratch, which is no shorter.
func (p *AdaptivePacker) Pack(dst []byte, source Source, scratch []byte) {
	method, timed := p.tuner.next(nil)
	if !timed {
		if !p.tuner.decided {
			method = plainly
		}
		method.pack(dst, source, scratch)
		return
	}
	start := time.Since(epoch)
	method.pack(dst, source, scratch)
	Fence()
	cost := costOf(time.Since(epoch)-start, len(dst))
	if method != plainly {
		cost += cost / 3 // the pieces of a block differ in cost, so the second copy must win clearly
	}
	p.tuner.note(method, cost)
}

func (m method) pack(dst []byte, source Source, scratch []byte) {
	if m == plainly {
		source.Pack(dst)
	} else {
		m.copy(dst, scratch[:source.Pack(scratch[:len(dst)])])
	}
}
