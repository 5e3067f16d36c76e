package remote

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// minWindow stays below the 10 unauthenticated connections from which sshd, by default, drops new ones.
	minWindow = 8
	// maxTurn is how long a login that has yet to be answered keeps another waiting.
	maxTurn = 5 * time.Second
	// maxLogins bounds the tries for one host. The pauses between them come to about 8 seconds.
	maxLogins = 10
)

// A pacer limits the logins that are under way, since all of them may pass through one sshd.
// Its window is as wide as the number that have succeeded, so that many hosts take few rounds,
// until one is dropped. A nil pacer limits nothing.
type pacer struct {
	turns chan struct{} // holds one value for each login that may begin

	mu        sync.Mutex
	window    int // the turns that are free or taken
	succeeded int
	congested bool
}

func newPacer() *pacer {
	const maxWindow = 1 << 20 // the values take no memory
	p := &pacer{turns: make(chan struct{}, maxWindow)}
	p.resizeLocked(minWindow)
	return p
}

// An outcome is how a login's turn ended.
type outcome int

const (
	unknown outcome = iota
	authenticated
	dropped
)

// await waits for a turn, unless cancel closes first. The caller must end the turn, and may do so twice.
func (p *pacer) await(cancel <-chan struct{}) (end func(outcome), ok bool) {
	if p == nil {
		return func(outcome) {}, true
	}
	select {
	case <-cancel:
		return nil, false
	case <-p.turns:
	}
	release := sync.OnceFunc(p.release)
	overdue := time.AfterFunc(maxTurn, release)
	return func(o outcome) {
		overdue.Stop()
		p.record(o)
		release()
	}, true
}

func (p *pacer) record(o outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch o {
	case authenticated:
		p.succeeded++
	case dropped:
		p.congested = true
	case unknown:
	}
}

func (p *pacer) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.window--
	if p.congested {
		p.resizeLocked(minWindow)
	} else {
		p.resizeLocked(min(max(minWindow, p.succeeded), cap(p.turns)))
	}
}

// resizeLocked adds turns, or takes away those that are free.
func (p *pacer) resizeLocked(window int) {
	for ; p.window < window; p.window++ {
		p.turns <- struct{}{}
	}
	for ; p.window > window; p.window-- {
		select {
		case <-p.turns:
		default:
			return
		}
	}
}

// backoff returns the pause after so many dropped logins. It is random, so that they do not all return at once.
func backoff(drops int) time.Duration {
	pause := min(25*time.Millisecond<<drops, 1500*time.Millisecond)
	return pause + rand.N(pause/2)
}

// wasDropped reports whether ssh's words say that the server hung up before the login had authenticated.
//
// Behind a proxy, ssh says so of a peer named UNKNOWN whatever has gone wrong there, after the proxy's
// own words. So that counts only if nothing else was said.
func wasDropped(said string) bool {
	hangUp := regexp.MustCompile(`^(?:(?:kex|ssh)_exchange_identification: .*Connection (?:closed|reset)|Connection (?:closed|reset) by (\S+) port \d+)`)
	var found, direct, other bool
	for line := range strings.Lines(said) {
		switch match := hangUp.FindStringSubmatch(line); {
		case match != nil:
			found, direct = true, direct || match[1] != "" && match[1] != "UNKNOWN"
		case strings.Contains(line, "Permission denied"):
			return false
		case strings.TrimSpace(line) != "":
			other = true
		}
	}
	return direct || found && !other
}
