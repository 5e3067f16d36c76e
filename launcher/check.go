package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/signals"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// check says what is wrong with a job, in the terms of gorun's flags.
func (j Job) check() error {
	for _, check := range []func() error{j.checkPrograms, j.checkDurations, j.checkSignals, j.checkNetwork, j.checkFiles, j.checkNewcomers} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (j Job) checkPrograms() error {
	if len(j.Programs) == 0 {
		return errors.New("no program to run")
	}
	if j.RanksPerHost < 0 || j.RanksPerHost > bootstrap.MaxSize {
		return fmt.Errorf("cannot run %d ranks on each host: a job has at most %d", j.RanksPerHost, bootstrap.MaxSize)
	}
	size := 0
	for _, p := range j.Programs {
		if len(p.Args) == 0 || p.Args[0] == "" {
			return errors.New("a program has no name")
		}
		if p.Ranks < min(1, len(j.Programs)-1) || p.Ranks > bootstrap.MaxSize-size {
			return fmt.Errorf("cannot run %d ranks of %s: a program needs 1 or more, and a job has at most %d", p.Ranks, p.Args[0], bootstrap.MaxSize)
		}
		size += p.Ranks
		for _, entry := range p.Env {
			if strings.IndexByte(entry, '=') < 1 {
				return fmt.Errorf("environment entry %q is not NAME=VALUE", entry)
			}
		}
	}
	return nil
}

func (j Job) checkDurations() error {
	if least := min(j.Timeout, j.Grace, j.Stall); least < 0 {
		return fmt.Errorf("-timeout, -grace and -stall cannot be negative, and one is %v", least)
	}
	if j.HostTimeout != 0 && j.HostTimeout < time.Second {
		return fmt.Errorf("-host-timeout %v would take a busy host for a lost one; give 1s or more, or 0 for no limit", j.HostTimeout)
	}
	return nil
}

func (j Job) checkSignals() error {
	if _, err := signals.ParseList(j.ForwardSignals); err != nil {
		return fmt.Errorf("-forward-signals: %w", err)
	}
	return nil
}

func (j Job) checkNewcomers() error {
	switch {
	case j.Respawn < 0:
		return fmt.Errorf("-respawn cannot be negative, and is %d", j.Respawn)
	case j.Join != "" && (j.Hosts != "" || j.Hostfile != "" || j.RanksPerHost != 0):
		return errJoinNamesHosts
	case j.Join != "" && (j.Open != "" || j.Survive || j.Respawn > 0 || j.Profile != "" || j.Trace != ""):
		return errors.New("-open, -survive, -respawn, -profile and -trace are for the gorun that starts the job, and cover its joiners too; leave them out of -join")
	case j.Join != "" && j.StdinRank != 0:
		return errors.New("joiners read no input; leave -stdin out of -join")
	case j.Open == "":
		return nil
	}
	if err := cmp.Or(bootstrap.CheckInvitationPath(j.Open), unix.Access(filepath.Dir(j.Open), unix.W_OK)); err != nil {
		return fmt.Errorf("-open: cannot write %s: %w", j.Open, withoutPath(err))
	}
	return nil
}

func (j Job) checkNetwork() error {
	if j.Ports.Low != 0 || j.Ports.High != 0 {
		if _, err := bootstrap.ParsePorts(j.portRange()); err != nil {
			return fmt.Errorf("-ports %s: %w", j.portRange(), err)
		}
	}
	if len(j.Interfaces) > 0 {
		if _, err := bootstrap.ParseInterfaces(strings.Join(j.Interfaces, ",")); err != nil {
			return fmt.Errorf("-iface: %w", err)
		}
	}
	for _, p := range j.Programs {
		settings, err := bootstrap.ReadSettings(p.getenv)
		source, names := "-transports", j.Transports
		if len(names) == 0 {
			source, names = bootstrap.EnvTransports, settings.Transports
		}
		if err := cmp.Or(err, checkTransports(source, names)); err != nil {
			return err
		}
	}
	return nil
}

func checkTransports(source string, names []string) error {
	for _, name := range allow.Parse(names, allow.Unscoped).Names() {
		// The program may have rdma though this launcher has not. If it has not, it says how to get it.
		if known := all.Names(); name != "self" && name != "rdma" && !slices.Contains(known, name) {
			return fmt.Errorf("%s: unknown transport %q; choose from %s", source, name, strings.Join(known, ", "))
		}
	}
	return nil
}
