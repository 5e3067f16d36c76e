package mpi

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/transport/ucp"
)

// warnOfLeftovers is given the worker's loose ends from when Finalize began, and from when the job was quiet.
func (p *process) warnOfLeftovers(before, after ucp.Leftovers) {
	if count := after.Dropped + after.Unmatched; count > 0 {
		p.warn(count, "message was never received", "messages were never received", after.Example)
	}

	var unfinished []ucp.Leftover
	for _, left := range before.Requests {
		// A death or a revocation is no fault of the program's.
		if _, done, err := left.Request.Test(); !done || errors.Is(err, ErrFinalized) {
			unfinished = append(unfinished, left)
		}
	}
	if len(unfinished) > 0 {
		p.warn(len(unfinished), "request never finished", "requests never finished", unfinished[0])
	}
}

func (p *process) warn(count int, one, several string, example ucp.Leftover) {
	text, link := one, ": "
	if count > 1 {
		text, link = several, ", such as "
	}
	if example.Endpoint != nil || example.Request != nil {
		text += link + p.describeLeftover(example)
	}
	_, _ = fmt.Fprintf(p.warnings, "mpi: rank %d: Finalize: warning: %d %s\n", p.rank, count, text)
}

func (p *process) describeLeftover(left ucp.Leftover) string {
	t := target{"an Irecv", left.Direction, AnySource, int(left.Envelope.Tag)}
	if left.Endpoint != nil {
		t.rank, _ = p.rankOfWorker(left.Endpoint.Peer())
	}
	switch kind := elem.Type(left.Envelope.Type); {
	case left.Request == nil && kind == elem.Value:
		t.call = "a value"
	case left.Request == nil:
		t.call = fmt.Sprintf("%d %v", left.Envelope.Count, kind)
	case left.Direction == ucp.Sending:
		t.call = "an Isend"
	}
	return t.String()
}
