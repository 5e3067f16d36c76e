package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// A moment is a place in the scene chaos: the start of a step, or one of these.
type moment int

const (
	inFinalize moment = chaosSteps + iota
	afterInit
	inRepair
	inGrow // of a step that is held for joiners
	never
	beforeInit moment = -1
)

// A faultPlan is what the seed has in store for one process of the scene chaos.
// The scene's arguments are the seed, the job's first size, and a folder.
type faultPlan struct {
	seed                    uint64
	size, rank, incarnation int
	folder                  string
	// spared is the one rank that surely lives. It keeps the history, and paces the job for the test.
	spared int

	death, stop, outage moment
	delay, length       time.Duration // of the death after its moment, and of a stop or an outage
}

var faults *faultPlan

func planFaults() *faultPlan {
	f := &faultPlan{folder: os.Args[4], death: never, stop: never, outage: never}
	f.seed, _ = strconv.ParseUint(os.Args[2], 10, 64)
	f.size, _ = strconv.Atoi(os.Args[3])
	f.rank, _ = strconv.Atoi(os.Getenv("GORUN_RANK"))
	// Each process of a rank leaves its mark, so that the next can count them.
	for os.IsExist(os.Mkdir(fmt.Sprintf("%s/rank-%d-%d", f.folder, f.rank, f.incarnation), 0o700)) {
		f.incarnation++
	}

	shared := rand.New(rand.NewPCG(f.seed, 0))
	own := rand.New(rand.NewPCG(f.seed, uint64(1+f.rank)<<32|uint64(f.incarnation)))
	anyTime := func(r *rand.Rand) moment { return beforeInit + moment(r.IntN(chaosSteps+2)) }
	order, fatal := shared.Perm(f.size), never
	f.spared = order[f.size-1]
	for i, victim := range order[:1+shared.IntN(f.size-1)] {
		death := fatal // in the wake of the one before
		switch choice := shared.IntN(6); {
		case i == 0 || choice < 2:
			fatal = anyTime(shared)
			death = fatal
		case choice == 2:
			death = inRepair
		case choice == 3:
			death = inGrow
		}
		if victim == f.rank {
			f.death = death
		}
	}
	if f.isNewcomer(f.rank, f.incarnation) {
		f.death = []moment{beforeInit, afterInit, inRepair, inGrow, anyTime(own), never, never, never, never, never}[own.IntN(10)]
	}
	f.delay, f.length = time.Duration(own.Int64N(1<<(10+own.IntN(14)))), time.Duration(1+own.IntN(20))*time.Millisecond
	for _, pause := range []*moment{&f.stop, &f.outage} {
		if own.IntN(8) == 0 {
			*pause = []moment{moment(own.IntN(chaosSteps)), inRepair, inGrow, inFinalize}[own.IntN(4)]
		}
	}
	return f
}

func (f *faultPlan) isNewcomer(rank, incarnation int) bool { return rank >= f.size || incarnation > 0 }

func (f *faultPlan) exists(name string, step int) bool {
	return syscall.Access(filepath.Join(f.folder, fmt.Sprint(name, "-", step)), 0) == nil
}

// reach sets off the faults of a moment, the first time that it comes.
func (f *faultPlan) reach(now moment) {
	if now == f.stop {
		f.stop = never
		fmt.Println("stop")
		go exec.Command("sh", "-c", fmt.Sprintf("kill -STOP %d && { sleep %f; kill -CONT %[1]d; }", os.Getpid(), f.length.Seconds())).Run()
	}
	if now == f.outage {
		f.outage = never
		fmt.Println("outage")
		dropIncoming(f.length)
	}
	if now == f.death {
		f.death = never
		go func() {
			for began := time.Now(); time.Since(began) < f.delay; { // a timer is too coarse
			}
			syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}()
	}
}

// holds reports whether the test has joiners for a step.
func (f *faultPlan) holds(step int) bool { return f.exists("hold", step) }

// beginStep tells the test how far the job is, and waits if the test holds the step.
func (f *faultPlan) beginStep(step int) {
	f.reach(moment(step))
	if f.rank != f.spared {
		return
	}
	fmt.Println("step", step)
	for f.holds(step) && !f.exists("release", step) {
		time.Sleep(time.Millisecond)
	}
}
