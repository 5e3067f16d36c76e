// Package leak makes a package's tests fail if they leave goroutines or descriptors behind.
package leak

import (
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Main runs the tests, checks for leaks and exits. Call it from TestMain.
func Main(m *testing.M, options ...goleak.Option) {
	before := Descriptors()
	status := m.Run()
	if status == 0 {
		if err := check(before, options); err != nil {
			fmt.Fprintln(os.Stderr, "leak:", err)
			status = 1
		}
	}
	os.Exit(status)
}

func check(descriptorsBefore int, options []goleak.Option) error {
	// The fuzzing engine catches signals, and that goroutine never ends.
	options = append(options, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
	var err error
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if err = goleak.Find(options...); err != nil {
			continue
		}
		extra := Descriptors() - descriptorsBefore
		if extra <= 0 {
			return nil
		}
		err = fmt.Errorf("%d descriptors left open", extra)
	}
	return err
}

// Descriptors counts this process's open descriptors.
func Descriptors() int {
	// The runtime's poller opens its own on first use, and keeps them.
	if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		_ = listener.Close()
	}
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return 0
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return len(names)
}
