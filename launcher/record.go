package launcher

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A recordingQuery holds the ranks' recordings, still encoded. Ranks send them as
// they finish, and when asked because the job is about to end.
type recordingQuery struct {
	query
	partial, whole map[int][]byte
}

// collect gets the recordings of the ranks that still run, and then calls then
// in place of whatever an earlier call left to do.
func (s *supervisor) collect(then func()) {
	q := &s.recordings
	if q.then == nil && (s.job.Profile != "" || s.job.Trace != "") {
		q.query = s.ask(control.Recording)
	}
	if q.then = then; len(q.awaited) == 0 {
		q.conclude()
	}
}

func (q *recordingQuery) take(m control.Message) {
	q.heard(m.Rank)
	if len(m.Data) > 0 {
		q.partial[m.Rank] = append(q.partial[m.Rank], m.Data...)
		return
	}
	q.whole[m.Rank], q.partial[m.Rank] = q.partial[m.Rank], nil
	q.stopWaitingFor(m.Rank)
}

// saveRecordings writes the profile and the trace. With nothing to show, it leaves the files alone.
func (s *supervisor) saveRecordings() {
	var recordings []report.Recording
	for rank := range s.roster.Ranks() {
		id := s.roster.Latest(rank)
		if data, sent := s.recordings.whole[id]; sent {
			if recording, err := control.DecodeGob[report.Recording](data); err == nil {
				recordings = append(recordings, recording)
			}
			delete(s.recordings.whole, id)
		}
	}
	save := func(name string, write func(io.Writer) error) {
		switch {
		case name == "":
		case len(recordings) == 0:
			s.output.say(fmt.Sprintf("%s is not written, since no rank sent a recording", name))
		default:
			if err := s.writeFile(name, write); err != nil {
				s.noteAndSay(jobFailure(agent.StatusFailure, fmt.Sprintf("cannot write %s: %v", name, withoutPath(err))))
			}
		}
	}
	save(s.job.Profile, func(w io.Writer) error {
		if strings.EqualFold(filepath.Ext(s.job.Profile), ".html") {
			return report.ProfilePage(w, s.roster.Ranks(), recordings)
		}
		return report.ProfileText(w, s.roster.Ranks(), recordings)
	})
	save(s.job.Trace, func(w io.Writer) error {
		dropped, err := report.Trace(w, recordings)
		if dropped > 0 {
			s.output.say(fmt.Sprintf("the trace is full: %s holds each rank's first calls, and %d later events were dropped", s.job.Trace, dropped))
		}
		return err
	})
}
