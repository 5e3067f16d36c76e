// Package perfetto reads a trace in the Chrome format by the rules of Perfetto's trace processor, so that tests see what a user does.
// Those rules are in its json_trace_parser, slice_tracker and flow_tracker:
//
//   - Events are taken in the order of their times, which are cut to nanoseconds.
//   - A slice that begins within another of its thread, and ends after it, is dropped.
//   - Each end of a flow binds to the slice that began last on its thread.
//   - A flow that ends before it starts is dropped.
//   - A flow points from whichever of its slices began first.
package perfetto

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A View is what Perfetto shows of a trace.
type View struct {
	Slices []*Slice
	Flows  []Flow
}

// A Slice is a stretch of time on a thread.
type Slice struct {
	Name            string
	Process, Thread int
	Start, End      time.Duration
	Parent          *Slice
}

// A Flow is an arrow, drawn from the end of one slice to the start of another.
type Flow struct{ From, To *Slice }

// Root returns the outermost slice that holds s.
func (s *Slice) Root() *Slice {
	for s.Parent != nil {
		s = s.Parent
	}
	return s
}

// Named returns the slices with this name, in the order of their starts.
func (v View) Named(name string) []*Slice {
	return slices.DeleteFunc(slices.Clone(v.Slices), func(s *Slice) bool { return s.Name != name })
}

type event struct {
	Name, Ph, Bp string
	Ts, Dur      float64
	Pid, Tid, ID int
}

func nanoseconds(microseconds float64) time.Duration { return time.Duration(microseconds * 1e3) }

// Load fails if Perfetto would drop a part of the trace.
func Load(data []byte) (v View, err error) {
	var trace struct{ TraceEvents []event }
	if err := json.Unmarshal(data, &trace); err != nil {
		return v, err
	}
	slices.SortStableFunc(trace.TraceEvents, func(a, b event) int { return cmp.Compare(nanoseconds(a.Ts), nanoseconds(b.Ts)) })
	latest, started := map[[2]int]*Slice{}, map[int]*Slice{}
	for _, e := range trace.TraceEvents {
		thread := [2]int{e.Pid, e.Tid}
		switch top, from := latest[thread], started[e.ID]; {
		case e.Ph == "M":
		case e.Ph == "X" || e.Ph == "i":
			s := &Slice{e.Name, e.Pid, e.Tid, nanoseconds(e.Ts), nanoseconds(e.Ts) + nanoseconds(e.Dur), top}
			for s.Parent != nil && s.Parent.End <= s.Start {
				s.Parent = s.Parent.Parent
			}
			if s.End < s.Start || s.Parent != nil && s.Parent.End < s.End {
				return v, fmt.Errorf("the slice %+v does not nest", e)
			}
			latest[thread], v.Slices = s, append(v.Slices, s)
		case e.Ph == "s" && top != nil && from == nil:
			started[e.ID] = top
		case e.Ph == "f" && e.Bp == "e" && top != nil && from != nil:
			if from.Start > top.Start {
				from, top = top, from
			}
			v.Flows = append(v.Flows, Flow{from, top})
		default:
			return v, fmt.Errorf("the event %+v would be dropped", e)
		}
	}
	return v, nil
}
