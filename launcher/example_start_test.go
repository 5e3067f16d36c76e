// The tests for arm64 run under qemu-user, which cannot start an agent.
//go:build !(linux && arm64)

package launcher_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/gorun-mpi/gorun/launcher"
)

// A service, whose main has called ServeIfAgent, runs a job for a minute at most.
func ExampleStart() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	job, err := launcher.Start(ctx, launcher.Job{
		Programs: []launcher.Program{{Ranks: 4, Args: []string{"sh", "-c", `exit $((GORUN_RANK == 2 ? 3 : 0))`}}},
		Grace:    10 * time.Second,
	})
	if err != nil {
		log.Print(err)
		return
	}
	result := job.Wait()
	fmt.Println(result.Status, result.Rank, result.Err)
	// Output: 3 2 rank 2 exited with status 3
}
