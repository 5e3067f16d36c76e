package mpi

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// warnOfLeftovers is given the worker's loose ends from when Finalize began, and from when the job was quiet.
func (p *process) warnOfLeftovers(before, after engine.Leftovers) {
	if after.Unreceived > 0 {
		p.warn(after.Unreceived, "message was never received", "messages were never received", p.describeLeftover(after.Example))
	}

	var unfinished []engine.Pending
	for _, left := range before.Requests {
		// A death or a revocation is no fault of the program's.
		if done, err := left.Test(); !done || errors.Is(err, ErrFinalized) {
			_ = returned(err)
			unfinished = append(unfinished, left.Pending)
		}
	}
	if len(unfinished) > 0 {
		p.warn(len(unfinished), "request never finished", "requests never finished", p.describeLeftover(unfinished[0]))
	}
	if count, example := p.failed.faults(); count > 0 {
		p.warn(count, "request failed, and no call returned its error", "requests failed, and no call returned their errors", example)
	}
}

func (p *process) warn(count int, one, several string, example string) {
	text, link := one, ": "
	if count > 1 {
		text, link = several, ", such as "
	}
	if example != "" {
		text += link + example
	}
	_, _ = fmt.Fprintf(p.warnings, "mpi: rank %d: Finalize: warning: %d %s\n", p.rank, count, text)
}

func (p *process) describeLeftover(left engine.Pending) string {
	if !left.HasEnvelope && !left.IsRequest {
		return ""
	}
	t := target{"an Irecv", engine.Receiving, AnySource, left.Tag}
	if rank, known := p.rankOfWorker(uct.WorkerID(left.Peer)); known {
		t.rank = rank
	}
	switch {
	case !left.IsRequest:
		t.call = p.describeContents(left)
	case !left.Incoming:
		t.call, t.direction = "an Isend", engine.Sending
	}
	return t.String()
}
