package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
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
	Name      string `json:"name,omitempty"`
	SortIndex *int   `json:"sort_index,omitempty"`
	Site      string `json:"site,omitempty"`
	Peer      *int32 `json:"peer,omitempty"`
	Tag       *int32 `json:"tag,omitempty"`
	Bytes     int64  `json:"bytes,omitempty"`
	Dropped   int64  `json:"dropped,omitempty"`
}

// A track is one rank's part of the timeline. The rank is a process there, since
// calls that overlap need a thread each.
type track struct {
	Recording
	origin  time.Duration // of the rank's times, on the timeline
	threads []int         // by call
}

func (t *track) at(moment time.Duration) float64 { return float64(t.origin+moment) / 1e3 }

// Trace writes a timeline in the Chrome trace format, and returns how many calls the ranks left out of it.
func Trace(w io.Writer, recordings []Recording) (dropped int64, err error) {
	out := bufio.NewWriter(w)
	encoder, separator := json.NewEncoder(out), ""
	emit := func(e traceEvent) {
		_, _ = out.WriteString(separator)
		_, separator = encoder.Encode(e), "," // out keeps the error
	}
	_, _ = out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[` + "\n")
	tracks := layOut(recordings)
	for _, t := range tracks {
		t.emitCalls(emit)
		dropped += t.Dropped
	}
	emitArrows(tracks, emit)
	_, _ = fmt.Fprintf(out, `],"otherData":{"dropped_events":%d}}`+"\n", dropped)
	return dropped, out.Flush()
}

// layOut puts the hosts' clocks in step by the end of Init, which all ranks reach at about the same time.
func layOut(recordings []Recording) []*track {
	first := map[int]time.Time{}
	for _, r := range recordings {
		if start, seen := first[r.Host]; !seen || r.Start.Before(start) {
			first[r.Host] = r.Start
		}
	}
	var tracks []*track
	for _, r := range recordings {
		tracks = append(tracks, &track{r, r.Start.Sub(first[r.Host]), assignThreads(r.Calls)})
	}
	slices.SortFunc(tracks, func(a, b *track) int { return cmp.Compare(a.Rank, b.Rank) })
	return tracks
}

// assignThreads takes the calls in the order in which they ended.
func assignThreads(calls []Call) []int {
	threads := make([]int, len(calls))
	var freeFrom []time.Duration
	for i, c := range calls {
		thread := slices.IndexFunc(freeFrom, func(t time.Duration) bool { return t <= c.Start })
		if thread < 0 {
			thread, freeFrom = len(freeFrom), append(freeFrom, 0)
		}
		threads[i], freeFrom[thread] = thread, c.End
	}
	return threads
}

// event starts an event on the thread of a call. Viewers take id 0 for the kernel's idle task, so ids start at 1.
func (t *track) event(name, phase string, call int, moment time.Duration) traceEvent {
	e := traceEvent{Name: name, Phase: phase, Time: t.at(moment), Process: t.Rank + 1, Thread: 1}
	if call >= 0 {
		e.Thread += t.threads[call]
	}
	return e
}

func (t *track) emitCalls(emit func(traceEvent)) {
	label := func(name string, args traceArgs) {
		e := t.event(name, "M", -1, 0)
		e.Args = &args
		emit(e)
	}
	label("process_name", traceArgs{Name: fmt.Sprint("rank ", t.Rank)})
	label("process_sort_index", traceArgs{SortIndex: &t.Rank})
	label("thread_name", traceArgs{Name: fmt.Sprint("rank ", t.Rank)})
	for i, c := range t.Calls {
		if uint(c.Site) >= uint(len(t.Sites)) {
			continue
		}
		site := t.Sites[c.Site]
		e := t.event(site.Call, "X", i, c.Start)
		e.Category, e.Duration, e.Args = "mpi", float64(max(c.End-c.Start, 1))/1e3, &traceArgs{Site: site.place(), Bytes: c.Bytes}
		if c.Peer >= 0 {
			e.Args.Peer = &c.Peer
		}
		if c.Tag >= 0 {
			e.Args.Tag = &c.Tag
		}
		emit(e)
	}
	if last := len(t.Calls) - 1; t.Dropped > 0 && last >= 0 {
		e := t.event("trace full: later calls were dropped", "i", last, t.Calls[last].End)
		e.Args = &traceArgs{Dropped: t.Dropped}
		emit(e)
	}
}

type stream struct {
	comm          uint64
	from, to, tag int32
}

type end struct {
	track *track
	call  int
}

func (t *track) inOrder(passages []Passage) []Passage {
	passages = slices.DeleteFunc(slices.Clone(passages), func(p Passage) bool { return uint(p.Call) >= uint(len(t.Calls)) })
	slices.SortStableFunc(passages, func(a, b Passage) int { return cmp.Compare(a.Posted, b.Posted) })
	return passages
}

func emitArrows(tracks []*track, emit func(traceEvent)) {
	sends := map[stream][]end{}
	for _, t := range tracks {
		for _, p := range t.inOrder(t.Sends) {
			s := stream{p.Comm, int32(t.Rank), p.Peer, p.Tag}
			sends[s] = append(sends[s], end{t, int(p.Call)})
		}
	}
	id := 0
	for _, t := range tracks {
		for _, p := range t.inOrder(t.Receives) {
			s := stream{p.Comm, p.Peer, int32(t.Rank), p.Tag}
			if len(sends[s]) == 0 {
				continue
			}
			from := sends[s][0]
			sends[s] = sends[s][1:]
			id++
			// Both ends lie just inside their calls, to which a viewer binds them.
			sent, received := from.track.Calls[from.call], t.Calls[p.Call]
			tail := from.track.event("message", "s", from.call, min(sent.Start+1, sent.End))
			head := t.event("message", "f", int(p.Call), max(received.End-1, received.Start))
			tail.Category, tail.ID, head.Category, head.ID, head.Binding = "message", id, "message", id, "e"
			emit(tail)
			emit(head)
		}
	}
}
