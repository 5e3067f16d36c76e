package launcher_test

import (
	"os"
	"time"

	"github.com/gorun-mpi/gorun/launcher"
)

// This is the whole main function of a launcher that runs one server and eight workers.
func Example() {
	launcher.ServeIfAgent()
	os.Exit(launcher.Run(launcher.Job{
		Programs: []launcher.Program{
			{Ranks: 1, Args: []string{"./server"}},
			{Ranks: 8, Args: []string{"./worker", "-fast"}},
		},
		Hosts:       "a:5,b:4",
		Grace:       10 * time.Second,
		HostTimeout: 10 * time.Second,
	}))
}
