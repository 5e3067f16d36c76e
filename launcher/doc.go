// Package launcher runs a job: it places ranks on hosts, starts, watches and
// ends them, and carries their input and output. The gorun command is a thin
// layer of flags over it, so docs/gorun.md describes this package too. Use it to
// build a launcher of your own: call [ServeIfAgent], fill in a [Job], and [Run] it.
// A service that runs many jobs uses [Start] in place of Run.
//
//	Run ──link──► agent ──► rank 0 ──► its children
//	 │                  └─► rank 1
//	 └─ the root of the job's gossip, and the watch over other hosts
//
// Each host has an agent, which is this same program run again, elsewhere
// through ssh or srun. The agent owns the processes, and Run makes the
// decisions: which failure came first, who hears of it, and when the rest are
// killed. Through the agents it also samples the ranks' activity, asks for
// their waits and their recordings, and never waits long for an answer.
package launcher
