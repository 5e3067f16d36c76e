package core

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// newLogger makes the logger that GORUN_LOG asks for, which names ranks in place of workers, or else one for warnings.
func newLogger(rank int, processes *processTable) (*slog.Logger, error) {
	level, options := slog.LevelWarn, slog.HandlerOptions{}
	if setting := os.Getenv("GORUN_LOG"); setting != "" {
		if level.UnmarshalText([]byte(setting)) != nil {
			return nil, fmt.Errorf("GORUN_LOG is %q; use debug, info, warn or error", setting)
		}
		options.ReplaceAttr = processes.nameRank
	}
	options.Level = level
	return slog.New(slog.NewTextHandler(os.Stderr, &options)).With("rank", rank), nil
}

func (t *processTable) nameRank(_ []string, a slog.Attr) slog.Attr {
	if a.Key == "worker" && a.Value.Kind() == slog.KindUint64 {
		if p := t.ofWorker(uct.WorkerID(a.Value.Uint64())); p != nil {
			return slog.Int("peer", p.Rank)
		}
	}
	return a
}
