package mpi

import (
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A laneLog is the worker's log, with ranks in place of worker ids. It is written under the worker's lock, and so takes none.
type laneLog struct {
	*slog.Logger
	enabled bool
	ranks   atomic.Pointer[map[uct.WorkerID]int]
}

// open makes the logger that GORUN_LOG asks for, or else one for warnings.
func (l *laneLog) open(rank int) error {
	setting := os.Getenv("GORUN_LOG")
	if l.enabled = setting != ""; !l.enabled {
		setting = "warn"
	}
	var level slog.Level
	if level.UnmarshalText([]byte(setting)) != nil {
		return fmt.Errorf("GORUN_LOG is %q; use debug, info, warn or error", setting)
	}
	l.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level, ReplaceAttr: l.nameRank})).With("rank", rank)
	return nil
}

func (l *laneLog) meet(members []bootstrap.Member) {
	if l.enabled {
		ranks := ranksByWorker(members)
		l.ranks.Store(&ranks)
	}
}

func (l *laneLog) nameRank(_ []string, a slog.Attr) slog.Attr {
	if ranks := l.ranks.Load(); ranks != nil && a.Key == "worker" && a.Value.Kind() == slog.KindUint64 {
		if rank, known := (*ranks)[uct.WorkerID(a.Value.Uint64())]; known {
			return slog.Int("peer", rank)
		}
	}
	return a
}

func ranksByWorker(members []bootstrap.Member) map[uct.WorkerID]int {
	ranks := make(map[uct.WorkerID]int, len(members))
	for rank, m := range members {
		if id, err := engine.WorkerOf(m.Address); err == nil {
			ranks[id] = rank
		}
	}
	return ranks
}
