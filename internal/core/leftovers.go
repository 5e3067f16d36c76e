package core

import (
	"cmp"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// warnOfLeftovers is given the worker's leftovers from when Finalize began, and from when the job was quiet.
func (rt *Runtime) warnOfLeftovers(before, after engine.Leftovers) {
	if after.Unreceived > 0 {
		rt.warn(after.Unreceived, "message was never received", "messages were never received", rt.describeLeftover(after.Example))
	}

	var unfinished []engine.Pending
	for _, left := range before.Requests {
		// A death or a revocation is no fault of the program's.
		if done, err := left.Test(); !done || ClassOf(err) == Finalized {
			MarkReturned(err)
			unfinished = append(unfinished, left.Pending)
		}
	}
	if len(unfinished) > 0 {
		rt.warn(len(unfinished), "request never finished", "requests never finished", rt.describeLeftover(unfinished[0]))
	}
	if count, example := rt.failed.faults(); count > 0 {
		rt.warn(count, "request failed, and no call returned its error", "requests failed, and no call returned their errors", example)
	}
}

func (rt *Runtime) warn(count int, one, several string, example string) {
	text, link := one, ": "
	if count > 1 {
		text, link = several, ", such as "
	}
	if example != "" {
		text += link + example
	}
	_, _ = fmt.Fprintf(rt.config.Warnings, "mpi: rank %d: Finalize: warning: %d %s\n", rt.self.Rank, count, text)
}

func (rt *Runtime) describeLeftover(left engine.Pending) string {
	if !left.HasEnvelope && !left.IsRequest {
		return ""
	}
	if !left.HasEnvelope && left.Call != "" {
		return "a " + left.Call
	}
	t := From("an "+cmp.Or(left.Call, "Irecv"), AnySource, left.Tag)
	if p := rt.peerOf(left.Peer); p != nil {
		t.Rank = p.Rank
	}
	switch {
	case !left.IsRequest:
		t.Call = rt.describeContents(left)
	case !left.Incoming:
		t.Call, t.Receiving = "an "+cmp.Or(left.Call, "Isend"), false
	}
	return t.String()
}
