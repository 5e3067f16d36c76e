package main

import (
	"runtime"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// A loop is what a rank repeats for one figure.
type loop struct {
	// step has a new serial number each time, the same on all ranks.
	step       func(serial int) error
	operations int // in one step
	// after checks what only the target of the last step can. It may be nil.
	after func(serial int) error
}

// A workload is a test at one size: one operation at a time for latency, and many for the rates.
type workload struct{ single, burst loop }

const minSamples, maxSamples = 10, 1 << 20

// A meter runs one loop in each goroutine of a test.
type meter struct {
	*bench
	comm   *mpi.Comm
	layer  *layer
	loops  []loop
	serial int
}

func (b *bench) measure(comm *mpi.Comm, l *layer, t test, size int) (result, error) {
	single := &meter{bench: b, comm: comm, layer: l}
	burst := &meter{bench: b, comm: comm, layer: l}
	for goroutine := range b.goroutines() {
		w := t.prepare(b, l, size, goroutine)
		single.loops, burst.loops = append(single.loops, w.single), append(burst.loops, w.burst)
	}
	if !b.has(busyCollector) {
		runtime.GC() // so that the last test's buffers are not collected on this one's time
	}
	r := result{Test: t.name, Bytes: size}
	var err error
	if r.Median, r.P99, err = single.latency(); err != nil {
		return r, err
	}
	r.Rate, err = burst.rate()
	r.Bandwidth = r.Rate * float64(size) / 1e6
	return r, err
}

// latency returns the median and the 99th percentile of one operation, in microseconds.
func (m *meter) latency() (median, p99 float64, err error) {
	steps, err := m.calibrate()
	if err != nil {
		return 0, 0, err
	}
	steps = min(max(steps, minSamples), maxSamples/len(m.loops))
	samples := make([]time.Duration, steps*len(m.loops))
	if _, err := m.run(steps, samples); err != nil {
		return 0, 0, err
	}
	slices.Sort(samples)
	micro := func(d time.Duration) float64 { return float64(d) / 1e3 / float64(m.loops[0].operations) }
	return micro(percentile(samples, 50)), micro(percentile(samples, 99)), nil
}

// percentile is by nearest rank.
func percentile(sorted []time.Duration, p int) time.Duration {
	return sorted[(len(sorted)*p+99)/100-1]
}

// rate returns operations a second, of all goroutines together.
func (m *meter) rate() (float64, error) {
	steps, err := m.calibrate()
	if err != nil {
		return 0, err
	}
	took, err := m.run(steps, nil)
	return float64(steps*len(m.loops)*m.loops[0].operations) / took.Seconds(), err
}

// calibrate checks every byte of one step, warms up, and returns how many steps fill the time.
func (m *meter) calibrate() (int, error) {
	m.thorough = true
	_, err := m.run(1, nil)
	m.thorough = false
	for steps, long := 1, 0; err == nil; steps *= 2 {
		var took time.Duration
		if took, err = m.run(steps, nil); took < m.duration/8 {
			long = 0
		} else if long++; long == 2 { // one hiccup must not end it
			return max(int(float64(steps)*m.duration.Seconds()/took.Seconds()), 1), err
		}
	}
	return 0, err
}

// run takes steps on all ranks, and returns the slowest one's time. It times each step if there is room in samples.
func (m *meter) run(steps int, samples []time.Duration) (time.Duration, error) {
	if err := m.layer.barrier(m.ctx, m.comm); err != nil {
		return 0, err
	}
	share := len(samples) / len(m.loops)
	repeat := func(i int) error { return m.loops[i].repeat(m.serial, steps, samples[i*share:(i+1)*share]) }
	began := time.Now()
	if err := together(len(m.loops), repeat); err != nil {
		return 0, err
	}
	took := []time.Duration{max(time.Since(began), 1)}
	m.serial += steps
	if err := m.layer.barrier(m.ctx, m.comm); err != nil {
		return 0, err
	}
	if after := m.loops[0].after; after != nil {
		if err := after(m.serial - 1); err != nil {
			return 0, err
		}
	}
	err := mpi.Allreduce(m.ctx, m.comm, took, took, mpi.Max)
	return took[0], err
}

// together runs n calls at once. It returns at the first error, which ends the job.
func together(n int, call func(i int) error) error {
	if n == 1 {
		return call(0)
	}
	errs := make(chan error, n)
	for i := range n {
		go func() { errs <- call(i) }()
	}
	for range n {
		if err := <-errs; err != nil {
			return err
		}
	}
	return nil
}

func (l loop) repeat(serial, steps int, samples []time.Duration) error {
	began, before := time.Now(), time.Duration(0)
	for i := range steps {
		if err := l.step(serial + i); err != nil {
			return err
		}
		if i < len(samples) {
			now := time.Since(began)
			samples[i], before = now-before, now
		}
	}
	return nil
}

// clockCost is what timing adds to each sample.
func clockCost() time.Duration {
	samples := make([]time.Duration, 1000)
	_ = loop{step: func(int) error { return nil }}.repeat(0, len(samples), samples)
	slices.Sort(samples)
	return percentile(samples, 50)
}
