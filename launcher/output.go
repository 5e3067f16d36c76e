package launcher

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/console"
	"github.com/gorun-mpi/gorun/internal/control"
)

// output merges what the ranks write into the job's two streams. Its
// methods belong to the supervisor's goroutine.
type output struct {
	streams        [2]stream // output and errors
	stdout, stderr *console.Console
	tag            bool
	sources        map[rankFile]*console.Source
	failures       chan error
}

type rankFile struct {
	id   int
	kind control.Kind
}

func newOutput(stdout, stderr io.Writer, tag bool) *output {
	o := &output{tag: tag, sources: map[rankFile]*console.Source{}, failures: make(chan error, 2)}
	o.streams[0].to, o.streams[1].to = stdout, stderr
	failed := func(err error) { o.failures <- err }
	o.stdout = console.New(&o.streams[0], failed)
	o.stderr = o.stdout // on a terminal, or after 2>&1, the two could tear each other's lines
	if !o.streams[0].is(stderr) {
		o.stderr = console.New(&o.streams[1], failed)
	}
	return o
}

// close drops whatever a slow reader has kept the job from writing.
func (o *output) close() {
	for i := range o.streams {
		o.streams[i].closed.Store(true)
	}
}

// A stream is one of the job's writers, which starts no Write once the job is over.
type stream struct {
	to     io.Writer
	closed atomic.Bool
}

func (s *stream) Write(p []byte) (int, error) {
	if s.closed.Load() {
		return 0, os.ErrClosed
	}
	if file, ok := s.to.(*os.File); ok {
		return stdFile{file}.Write(p)
	}
	return s.to.Write(p)
}

func (s *stream) is(other io.Writer) bool {
	if file, ok := other.(*os.File); ok {
		info, err := file.Stat()
		return err == nil && s.isFile(info)
	}
	return reflect.ValueOf(other).Comparable() && s.to == other
}

func (s *stream) isFile(info os.FileInfo) bool {
	file, ok := s.to.(*os.File)
	if !ok {
		return false
	}
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info)
}

// add takes a Stdout or Stderr message that came over link, from a process with this world rank. It does not block.
func (o *output) add(link *control.Conn, m control.Message, rank int) {
	file := rankFile{m.Rank, m.Kind}
	if o.sources[file] == nil {
		o.sources[file] = o.open(link, file, rank)
	}
	if len(m.Data) == 0 {
		o.sources[file].Close()
	} else {
		o.sources[file].Add(m.Data)
	}
}

func (o *output) open(link *control.Conn, file rankFile, rank int) *console.Source {
	to, more := o.stdout, control.Message{Kind: control.MoreOut, Rank: file.id}
	if file.kind == control.Stderr {
		to, more.Kind = o.stderr, control.MoreErr
	}
	tag := ""
	if o.tag {
		tag = fmt.Sprintf("[%d] ", rank)
	}
	return to.Open(tag, func(n int) {
		if more.Value += n; more.Value >= agent.Window/2 {
			link.Send(more)
			more.Value = 0
		}
	})
}

// ownRank stands for gorun among the sources.
const ownRank = -1

// An ownWriter takes what gorun itself has to show. It does not block.
type ownWriter struct{ *console.Source }

func (w ownWriter) Write(p []byte) (int, error) {
	w.Add(p)
	return len(p), nil
}

func (o *output) own(to *console.Console, kind control.Kind) io.Writer {
	file := rankFile{ownRank, kind}
	if o.sources[file] == nil {
		o.sources[file] = to.Open("", func(int) {})
	}
	return ownWriter{o.sources[file]}
}

// say prints a message of gorun's. It must not follow finish.
func (o *output) say(text string) { fmt.Fprintln(o.own(o.stderr, control.Stderr), prefix+text) }

// writerFor returns nil, unless name is one of the job's streams.
func (o *output) writerFor(name string) io.Writer {
	switch info, err := os.Stat(name); {
	case err != nil:
	case o.streams[0].isFile(info):
		return o.own(o.stdout, control.Stdout)
	case o.streams[1].isFile(info):
		return o.own(o.stderr, control.Stderr)
	}
	return nil
}

// finish writes out the rest in the background, with lastLine, if any,
// after the ranks' errors. It closes done when all is written.
func (o *output) finish(lastLine string) (done chan struct{}) {
	for _, source := range o.sources {
		source.Close()
	}
	done = make(chan struct{})
	go func() {
		o.stderr.Wait()
		if lastLine != "" {
			o.stderr.Println(prefix + lastLine)
		}
		o.stdout.Wait()
		close(done)
	}()
	return done
}
