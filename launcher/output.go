package launcher

import (
	"fmt"
	"io"
	"os"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/console"
	"github.com/gorun-mpi/gorun/internal/control"
)

// output merges what the ranks write into this process's standard files. Its
// methods belong to the supervisor's goroutine.
type output struct {
	stdout, stderr *console.Console
	tag            bool
	sources        map[rankFile]*console.Source
	failures       chan error
}

type rankFile struct {
	rank int
	kind control.Kind
}

func newOutput(tag bool) *output {
	o := &output{tag: tag, sources: map[rankFile]*console.Source{}, failures: make(chan error, 2)}
	failed := func(err error) { o.failures <- err }
	o.stdout = console.New(stdFile{os.Stdout}, failed)
	o.stderr = o.stdout // on a terminal, or after 2>&1, the two could tear each other's lines
	if !sameFile(os.Stdout, os.Stderr) {
		o.stderr = console.New(stdFile{os.Stderr}, failed)
	}
	return o
}

func sameFile(a, b *os.File) bool {
	info, err := b.Stat()
	return err == nil && isFile(a, info)
}

func isFile(file *os.File, info os.FileInfo) bool {
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info)
}

// add takes a Stdout or Stderr message that came over link. It does not block.
func (o *output) add(link *control.Conn, m control.Message) {
	file := rankFile{m.Rank, m.Kind}
	if o.sources[file] == nil {
		o.sources[file] = o.open(link, file)
	}
	if len(m.Data) == 0 {
		o.sources[file].Close()
	} else {
		o.sources[file].Add(m.Data)
	}
}

func (o *output) open(link *control.Conn, file rankFile) *console.Source {
	to, more := o.stdout, control.Message{Kind: control.MoreOut, Rank: file.rank}
	if file.kind == control.Stderr {
		to, more.Kind = o.stderr, control.MoreErr
	}
	tag := ""
	if o.tag {
		tag = fmt.Sprintf("[%d] ", file.rank)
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

// writerFor returns nil, unless name is one of the standard files.
func (o *output) writerFor(name string) io.Writer {
	switch info, err := os.Stat(name); {
	case err != nil:
	case isFile(os.Stdout, info):
		return o.own(o.stdout, control.Stdout)
	case isFile(os.Stderr, info):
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
