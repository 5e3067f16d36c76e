package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// A traceEvent is one entry of the Chrome trace format. Its times are in microseconds.
type traceEvent struct {
	Name     string     `json:"name"`
	Category string     `json:"cat,omitempty"`
	Phase    string     `json:"ph"`
	Time     float64    `json:"ts"`
	Duration float64    `json:"dur,omitempty"`
	Process  int        `json:"pid"`
	Thread   int        `json:"tid"`
	ID       int        `json:"id,omitempty"`
	Binding  string     `json:"bp,omitempty"`
	Args     *traceArgs `json:"args,omitempty"`
}

type traceArgs struct {
	Name       string `json:"name,omitempty"`
	SortIndex  *int   `json:"sort_index,omitempty"`
	Site       string `json:"site,omitempty"`
	Peer       *int32 `json:"peer,omitempty"`
	Tag        *int32 `json:"tag,omitempty"`
	Bytes      int64  `json:"bytes,omitempty"`
	Unfinished bool   `json:"unfinished,omitempty"`
	Dropped    int64  `json:"dropped,omitempty"`
}

// Perfetto joins slices, not moments: an arrow leaves the end of whichever slice began first, and points to the
// start of the other. A receive mostly begins before its send, and a send may end after it. So an arrow
// ends on a mark, a thin slice just inside the end of its call, and if need be leaves one inside the start.
//
//	Send    |[sent]      |
//	Recv  |     [received]|
const (
	// inset keeps slices nested in spite of a viewer's rounding.
	inset     = 2 * time.Nanosecond
	markWidth = 6 * time.Nanosecond
	// markRoom is how far a mark reaches into its call, with room to spare.
	markRoom = markWidth + 2*inset
	// leastSpan holds two marks. No call is drawn shorter, and no message faster.
	leastSpan = 2 * markRoom
)

// Trace writes a timeline in the Chrome trace format, and returns how many calls the ranks left out of it.
func Trace(w io.Writer, recordings []Recording) (dropped int64, err error) {
	tracks := newTracks(recordings)
	arrows := pairMessages(tracks)
	arrows = synchronize(tracks, arrows)
	assignThreads(tracks)

	out := newTraceWriter(w)
	_, _ = out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[` + "\n")
	for _, t := range tracks {
		out.writeNames(t)
		out.writeCalls(t)
		dropped += t.Dropped
	}
	out.writeArrows(arrows)
	_, _ = fmt.Fprintf(out, `],"otherData":{"dropped_events":%d}}`+"\n", dropped)
	return dropped, out.Flush()
}

// A traceWriter keeps its first error for Flush.
type traceWriter struct {
	*bufio.Writer
	encoder   *json.Encoder
	separator string
}

func newTraceWriter(w io.Writer) *traceWriter {
	out := bufio.NewWriter(w)
	return &traceWriter{Writer: out, encoder: json.NewEncoder(out)}
}

func (w *traceWriter) write(e traceEvent) {
	_, _ = w.WriteString(w.separator)
	_, w.separator = w.encoder.Encode(e), ","
}

func microseconds(d time.Duration) float64 { return float64(d) / 1e3 }

// event starts an event on the thread of a call.
func (c callRef) event(name, category, phase string, at time.Duration) traceEvent {
	return traceEvent{Name: name, Category: category, Phase: phase, Time: microseconds(at), Process: c.track.process(), Thread: c.track.threads[c.index]}
}

func (c callRef) slice(name, category string, start, end time.Duration) traceEvent {
	e := c.event(name, category, "X", start)
	e.Duration = microseconds(end - start)
	return e
}

func (w *traceWriter) writeNames(t *track) {
	label := func(name string, thread int, args traceArgs) {
		w.write(traceEvent{Name: name, Phase: "M", Process: t.process(), Thread: thread, Args: &args})
	}
	label("process_name", t.process(), traceArgs{Name: fmt.Sprint("rank ", t.Rank)})
	label("process_sort_index", t.process(), traceArgs{SortIndex: &t.Rank})
	for _, thread := range t.callThreads {
		label("thread_name", thread, traceArgs{Name: fmt.Sprint("rank ", t.Rank)})
	}
	for _, thread := range t.requestThreads {
		label("thread_name", thread, traceArgs{Name: fmt.Sprintf("rank %d requests", t.Rank)})
	}
}

func (w *traceWriter) writeCalls(t *track) {
	last := callRef{index: -1}
	for i, c := range t.Calls {
		ref := callRef{t, i}
		start, end := ref.span()
		site := t.site(c)
		e := ref.slice(site.Call, "mpi", start, end)
		e.Args = &traceArgs{Site: site.place(), Bytes: c.Bytes}
		if c.Peer >= 0 {
			e.Args.Peer = &c.Peer
		}
		if c.Tag >= 0 {
			e.Args.Tag = &c.Tag
		}
		if !c.IsRequest {
			w.write(e)
			last = ref
			continue
		}
		e.Name, e.Category, e.Args.Unfinished = e.Name+" request", "request", c.Done == 0
		w.write(e)
		done := end - markRoom
		if c.Done != 0 {
			done = min(done, max(t.at(c.Done), start+markRoom))
		}
		w.write(ref.slice("in flight", "request", start+inset, done))
	}
	if t.Dropped > 0 && last.index >= 0 {
		_, end := last.span()
		e := last.event("trace full: later calls were dropped", "", "i", end)
		e.Args = &traceArgs{Dropped: t.Dropped}
		w.write(e)
	}
}

func (w *traceWriter) writeArrows(arrows []arrow) {
	type mark struct {
		callRef
		name string
	}
	written := map[mark]bool{} // one call may see many messages arrive
	writeMark := func(m mark, start time.Duration) {
		if !written[m] {
			written[m] = true
			w.write(m.slice(m.name, "message", start, start+markWidth))
		}
	}
	for i, a := range arrows {
		sendStart, sendEnd := a.from.span()
		_, receiveEnd := a.to.span()
		sent, received := sendStart+inset, receiveEnd-inset-markWidth
		if sendEnd > received {
			writeMark(mark{a.from, "sent"}, sent)
		}
		writeMark(mark{a.to, "received"}, received)
		tail, head := a.from.event("message", "message", "s", sent+markWidth/2), a.to.event("message", "message", "f", received+markWidth/2)
		tail.ID, head.ID, head.Binding = i+1, i+1, "e"
		w.write(tail)
		w.write(head)
	}
}
