package engine

// wildcardFaults fail the receives and probes for AnySource. Those name no
// endpoint, so only the channel's user knows which peers they depend on.
type wildcardFaults struct {
	once   []sourceFault
	always *sourceFault
}

type sourceFault struct {
	source int32
	cause  error
}

// InterruptWildcard fails one receive or probe for AnySource with this cause and
// source: the oldest that is waiting, or else the next that would wait.
func (ch *Channel) InterruptWildcard(source int32, cause error) {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	for _, op := range ch.posted.Waiting() {
		if op.asked.Source == AnySource {
			op.status.Source = source
			op.unpost(cause)
			return
		}
	}
	ch.wildcards.once = append(ch.wildcards.once, sourceFault{source, cause})
}

// FailWildcards fails every receive and probe for AnySource that is waiting, with
// this cause and source. With forever set, it fails those too that would wait later.
func (ch *Channel) FailWildcards(source int32, cause error, forever bool) {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	if forever {
		ch.wildcards.always = &sourceFault{source, cause}
	}
	for _, op := range ch.posted.Waiting() {
		if op.asked.Source == AnySource {
			op.status.Source = source
			op.unpost(cause)
		}
	}
}

// due returns the cause for which a wildcard that is about to wait must fail, or nil.
func (f *wildcardFaults) due(op *operation) error {
	fault := f.always
	if len(f.once) > 0 {
		fault, f.once = &f.once[0], f.once[1:]
	}
	if fault == nil {
		return nil
	}
	op.status.Source = fault.source
	return fault.cause
}
