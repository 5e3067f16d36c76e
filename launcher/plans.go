package launcher

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// plans returns each host's part of the job.
func (j Job) plans(l layout, secret string) []agent.Plan {
	programs := make([]agent.Program, len(j.Programs))
	for i, p := range j.Programs {
		programs[i] = agent.Program{Args: p.Args, Env: slices.Concat(p.Env, j.settings()), Dir: p.Dir, LoginEnv: p.LoginEnv}
	}
	mode := bootstrap.Mode{Survive: j.Survive, Profile: j.Profile != "", Trace: j.Trace != ""}
	// The gossip is restricted as the first program is. check has reported what is malformed.
	first, _ := bootstrap.ReadSettings(Program{Env: programs[0].Env}.getenv)
	watch := agent.Watch{Timeout: j.HostTimeout, Devices: first.Devices, Ports: first.Ports}
	plans := make([]agent.Plan, slices.Max(l.hostOf)+1)
	for host := range plans {
		plans[host] = agent.Plan{
			Secret: secret, Size: len(l.hostOf), Host: host, Machine: host, Programs: programs, Mode: mode, Watch: watch,
			OneHost: len(plans) == 1 && j.Open == "", Open: j.Open != "", Respawns: j.Respawn > 0,
		}
	}
	rank := 0
	for i, p := range j.Programs {
		for range p.Ranks {
			plan := &plans[l.hostOf[rank]]
			plan.Ranks = append(plan.Ranks, agent.Rank{Number: rank, WorldRank: rank, Program: i})
			if l.bindings != nil {
				plan.Bindings = append(plan.Bindings, l.bindings[rank])
			}
			rank++
		}
	}
	return plans
}

// settings returns the job's flags as the variables that ranks read.
func (j Job) settings() (env []string) {
	if len(j.Transports) > 0 {
		env = append(env, bootstrap.EnvTransports+"="+strings.Join(j.Transports, ","))
	}
	if len(j.Interfaces) > 0 {
		env = append(env, bootstrap.EnvIface+"="+strings.Join(j.Interfaces, ","))
	}
	if j.Ports.High > 0 {
		env = append(env, bootstrap.EnvPorts+"="+j.portRange())
	}
	if j.Encrypt {
		env = append(env, bootstrap.EnvEncrypt+"=1")
	}
	return env
}

func (j Job) portRange() string { return fmt.Sprintf("%d-%d", j.Ports.Low, j.Ports.High) }

// getenv returns a variable as the program's ranks find it, unless a flag sets it.
func (p Program) getenv(name string) string { return proc.Getenv(p.Env, name) }
