package launcher

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
)

const (
	statusTimeout = 124
	// lastOutputTime is how long a job that has run out of time still waits for
	// a reader to take its output.
	lastOutputTime = 2 * time.Second
)

func (s *supervisor) inputFailed(err error) {
	s.fail(jobFailure(agent.StatusFailure, fmt.Sprintf("cannot read the job's input: %v", err)))
}

func (s *supervisor) outputFailed(err error) {
	f := jobFailure(agent.StatusFailure, fmt.Sprintf("cannot write the job's output: %v", err))
	if errors.Is(err, syscall.EPIPE) {
		f = jobFailure(signalStatus(syscall.SIGPIPE), "") // in silence, as any filter ends
	}
	// Ctrl-C ends the reader of a pipeline too, which must not cost the ranks their grace.
	if s.phase == interrupted {
		s.noteFailure(f)
	} else {
		s.fail(f)
	}
}

// noteFailure records a failure, unless another came first.
func (s *supervisor) noteFailure(f failure) {
	if s.failure == nil {
		s.failure = &f
	}
}

// noteAndSay is noteFailure for one that the user must hear of, even if it is not the first.
func (s *supervisor) noteAndSay(f failure) {
	if s.failure != nil {
		s.output.say(f.text)
	}
	s.noteFailure(f)
}

// fail records a failure, and kills the ranks once they have sent their recordings.
func (s *supervisor) fail(f failure) {
	s.noteFailure(f)
	if s.phase != killing {
		s.phase = killing
		s.admitNoMore()
		s.collect(s.killAll)
	}
}

// giveUp is like fail, and also stops waiting for a reader that takes no output.
func (s *supervisor) giveUp(f failure) {
	s.fail(f)
	if s.abandon == nil {
		s.abandon = time.After(lastOutputTime)
	}
}

// finishOutput writes what is left, and then the failure's text.
func (s *supervisor) finishOutput() {
	lastLine := ""
	if s.failure != nil {
		lastLine = s.failure.text
	}
	if s.abandoned { // the ranks were slow to die, and the reader deserves its time
		s.abandoned, s.abandon = false, time.After(lastOutputTime)
	}
	done := s.output.finish(lastLine)
	for !s.abandoned {
		if s.step(done) {
			break
		}
	}
	for len(s.output.failures) > 0 {
		s.outputFailed(<-s.output.failures)
	}
}

func (s *supervisor) result() Result {
	f := s.failure
	if f == nil {
		return Result{Rank: noRank}
	}
	err := f.err()
	if s.cause != nil {
		err = fmt.Errorf("%w: %w", s.cause, err)
	}
	return Result{f.status, f.rank, err}
}
