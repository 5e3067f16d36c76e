package rma

import "runtime"

// A View is mapped memory, held for one access that the caller makes by its own loads and stores.
// It counts as a write under way until it is released.
type View struct{ region *region }

// View takes memory that is [RemoteMemory.Mapped].
func (r *RemoteMemory) View() (View, error) {
	region := r.mapped.region.Load()
	if region == nil {
		region = r.counted.region.Load()
	}
	if region == nil || r.endpoint.Ended() {
		return View{}, r.refusal("view", 0, 0)
	}
	return View{region}, region.beginWrite()
}

// Bytes is the whole memory.
func (v View) Bytes() []byte { return v.region.bytes }

// Release ends the access. It fails if the memory was closed meanwhile, since the access may then have met zero pages.
func (v View) Release() error {
	v.region.endWrite()
	err := v.region.check()
	runtime.KeepAlive(v.region)
	return err
}
