package bootstrap

import (
	"fmt"
	"os"
	"time"
)

// A slow start is explained after firstWarning, and then at ever longer intervals.
const firstWarning = 10 * time.Second

// warnWhileWaiting says now and then what a rank waits for, until stop is called.
func warnWhileWaiting(rank int, what func() string) (stop func()) {
	done, began, pause := make(chan struct{}), time.Now(), firstWarning
	go func() {
		for ; ; pause *= 2 {
			select {
			case <-done:
				return
			case <-time.After(pause):
				fmt.Fprintf(os.Stderr, "rank %d has waited %v in Init for %s\n", rank, time.Since(began).Round(time.Second), what())
			}
		}
	}()
	return func() { close(done) }
}
