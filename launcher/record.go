package launcher

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A collection holds the ranks' recordings, still encoded. Ranks send them as
// they finish, and when asked because the job is about to end.
type collection struct {
	partial, whole map[int][]byte

	awaited  map[int]bool
	deadline <-chan time.Time
	then     func() // nil unless gorun is asking
}

// collect gets the recordings of the ranks that still run, and then calls then
// in place of whatever an earlier call left to do.
func (s *supervisor) collect(then func()) {
	c := &s.collection
	if c.then == nil && (s.job.Profile != "" || s.job.Trace != "") {
		c.awaited, c.deadline = s.ask(control.Recording), time.After(answerTime)
	}
	if c.then = then; len(c.awaited) == 0 {
		c.conclude()
	}
}

func (c *collection) take(m control.Message) {
	if c.awaited[m.Rank] {
		c.deadline = time.After(answerTime)
	}
	if len(m.Data) > 0 {
		c.partial[m.Rank] = append(c.partial[m.Rank], m.Data...)
		return
	}
	c.whole[m.Rank], c.partial[m.Rank] = c.partial[m.Rank], nil
	c.expectNothing(m.Rank)
}

func (c *collection) expectNothing(rank int) {
	if delete(c.awaited, rank); len(c.awaited) == 0 {
		c.conclude()
	}
}

func (c *collection) conclude() {
	then := c.then
	c.awaited, c.deadline, c.then = nil, nil, nil
	if then != nil {
		then()
	}
}

// saveRecordings writes the profile and the trace. With nothing to show, it leaves the files alone.
func (s *supervisor) saveRecordings() {
	var recordings []report.Recording
	for rank := range s.hostOf {
		if data, sent := s.collection.whole[rank]; sent {
			if recording, err := bootstrap.DecodeAnswer[report.Recording](data); err == nil {
				recordings = append(recordings, recording)
			}
			delete(s.collection.whole, rank)
		}
	}
	save := func(name string, write func(io.Writer) error) {
		switch {
		case name == "":
		case len(recordings) == 0:
			s.output.say(fmt.Sprintf("%s is not written, since no rank sent a recording", name))
		default:
			if err := s.writeFile(name, write); err != nil {
				s.output.say(fmt.Sprintf("cannot write %s: %v", name, withoutPath(err)))
				s.blame(verdict{status: agent.StatusFailure})
			}
		}
	}
	save(s.job.Profile, func(w io.Writer) error {
		if strings.EqualFold(filepath.Ext(s.job.Profile), ".html") {
			return report.ProfilePage(w, len(s.hostOf), recordings)
		}
		return report.ProfileText(w, len(s.hostOf), recordings)
	})
	save(s.job.Trace, func(w io.Writer) error {
		dropped, err := report.Trace(w, recordings)
		if dropped > 0 {
			s.output.say(fmt.Sprintf("the trace is full: %s holds each rank's first calls, and %d later events were dropped", s.job.Trace, dropped))
		}
		return err
	})
}
