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
	ch.worker.mu.Lock()
	defer ch.worker.mu.Unlock()
	var oldest *operation
	for _, op := range ch.waiting() {
		if op.asked.Source == AnySource && (oldest == nil || op.serial < oldest.serial) {
			oldest = op
		}
	}
	if oldest == nil {
		ch.wildcards.once = append(ch.wildcards.once, sourceFault{source, cause})
		return
	}
	oldest.status.Source = source
	oldest.unpost(cause)
}

// FailWildcards fails every receive and probe for AnySource that is waiting, with
// this cause and source. With forever set, it fails those too that would wait later.
func (ch *Channel) FailWildcards(source int32, cause error, forever bool) {
	ch.worker.mu.Lock()
	defer ch.worker.mu.Unlock()
	if forever {
		ch.wildcards.always = &sourceFault{source, cause}
	}
	for _, op := range ch.waiting() {
		if op.asked.Source == AnySource {
			op.status.Source = source
			op.unpost(cause)
		}
	}
}

// strike returns the cause for which a wildcard that is about to wait must fail, or nil.
func (f *wildcardFaults) strike(op *operation) error {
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
