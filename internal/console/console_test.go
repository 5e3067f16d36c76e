package console

import (
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// A screen is a file that takes delay for each write.
type screen struct {
	delay time.Duration
	mu    sync.Mutex
	text  strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	time.Sleep(s.delay)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

// after returns what is shown once d has passed.
func (s *screen) after(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// twoSources runs test on a fake clock.
func twoSources(t *testing.T, test func(t *testing.T, shown *screen, a, b *Source)) {
	synctest.Test(t, func(t *testing.T) {
		shown := new(screen)
		c := New(shown, nil)
		a, b := c.Open("a:", func(int) {}), c.Open("b:", func(int) {})
		test(t, shown, a, b)
		a.Close()
		b.Close()
		c.Wait()
	})
}

func TestOthersWaitForALineThatIsWrittenInPieces(t *testing.T) {
	twoSources(t, func(t *testing.T, shown *screen, a, b *Source) {
		a.Add([]byte("one\nhal"))
		assert.Equal(t, "a:one\n", shown.after(0))
		assert.Equal(t, "a:one\na:hal", shown.after(showAfter))
		b.Add([]byte("whole\n"))
		assert.Equal(t, "a:one\na:hal", shown.after(protectFor/2))
		a.Add([]byte("f\n"))
		assert.Equal(t, "a:one\na:half\nb:whole\n", shown.after(0))
	})
}

func TestUnansweredPromptHoldsOthersUpOnlyOnce(t *testing.T) {
	twoSources(t, func(t *testing.T, shown *screen, a, b *Source) {
		a.Add([]byte("."))
		shown.after(showAfter)
		b.Add([]byte("1\n"))
		assert.Equal(t, "a:.\nb:1\n", shown.after(protectFor))
		a.Add([]byte("."))
		shown.after(showAfter)
		b.Add([]byte("2\n"))
		assert.Equal(t, "a:.\nb:1\na:.\nb:2\n", shown.after(0))
	})
}

func TestProgressBarHoldsNobodyUp(t *testing.T) {
	twoSources(t, func(t *testing.T, shown *screen, a, b *Source) {
		a.Add([]byte("\r10%"))
		shown.after(showAfter)
		b.Add([]byte("news\n"))
		assert.Equal(t, "a:\r10%\nb:news\n", shown.after(0))
	})
}

func TestClosedSourceHoldsNobodyUp(t *testing.T) {
	twoSources(t, func(t *testing.T, shown *screen, a, b *Source) {
		a.Add([]byte("end"))
		shown.after(showAfter)
		b.Add([]byte("next\n"))
		a.Close()
		assert.Equal(t, "a:end\nb:next\n", shown.after(0))
	})
}

func TestSlowReaderTearsNoHugeLine(t *testing.T) {
	twoSources(t, func(t *testing.T, shown *screen, a, b *Source) {
		shown.delay = 10 * protectFor
		piece := strings.Repeat("x", maxHidden)
		a.Add([]byte(piece))
		shown.after(0)
		b.Add([]byte("short\n"))
		for range 2 {
			shown.after(shown.delay + protectFor/2)
			a.Add([]byte(piece))
		}
		a.Add([]byte("\n"))
		assert.Equal(t, "a:XXX\nb:short\n", strings.ReplaceAll(shown.after(time.Hour), piece, "X"))
	})
}

func TestBrokenFileIsReportedOnceAndBlocksNobody(t *testing.T) {
	reader, file := io.Pipe()
	_ = reader.Close()
	var failures []error
	taken := 0
	c := New(file, func(err error) { failures = append(failures, err) })
	s := c.Open("", func(n int) { taken += n })
	s.Add([]byte("one\ntwo"))
	s.Close()
	c.Wait()
	assert.Equal(t, []error{io.ErrClosedPipe}, failures)
	assert.Equal(t, 7, taken)
}
