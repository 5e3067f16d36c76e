package ucp

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/backstage"
)

// Links that fail.

func (backstageCalls) Supervise(c *Config, timeout time.Duration, supervisor func(*Endpoint, backstage.Outage)) {
	c.supervise(timeout, supervisor)
}

func (backstageCalls) PollOnce(w *Worker) { w.pollOnce() }

func (backstageCalls) Vouch(ep *Endpoint, trouble error) { ep.vouch(trouble) }

func (backstageCalls) Outages(w *Worker) []backstage.Outage { return w.outages() }
