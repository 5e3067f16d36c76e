package abi

// A Status is an MPI_Status of the program's, or zero if that is ignored. Its setters then do nothing. These are its ints:
//
//	standard  | source | tag | error | low | high | 3 spare |
//	MPICH     | low | high | source | tag | error |
//
// low is the low half of the length in bytes. high is twice the other half, plus 1 if the operation was cancelled.
type Status Address

// The places of the fields, in ints, and how many there are.
var envelopeAt, countAt, statusInts = 0, 3, 8

func (s Status) field(i int) *int32 { return pointer[int32](Address(s).Add(4 * i)) }

// Ignored reports whether the program has passed MPI_STATUS_IGNORE.
func (s Status) Ignored() bool { return s == 0 }

// Set describes a message that was not cancelled. It leaves the error alone, as most calls must.
func (s Status) Set(source, tag, bytes int) {
	if s != 0 {
		s.setSlow(source, tag, bytes)
	}
}

func (s Status) setSlow(source, tag, bytes int) {
	*s.field(envelopeAt), *s.field(envelopeAt + 1) = int32(RankValues.Out(source)), int32(TagValues.Out(tag))
	s.setCount(bytes, false)
}

func (s Status) setCount(bytes int, cancelled bool) {
	*s.field(countAt), *s.field(countAt + 1) = int32(bytes), int32(bytes>>32<<1|oneIf(cancelled))
}

// SetEmpty makes it what the standard calls an empty status.
func (s Status) SetEmpty() {
	s.Set(AnySource, AnyTag, 0)
	s.SetCode(Success)
}

// Source returns MPI_SOURCE.
func (s Status) Source() int { return RankValues.In(int(*s.field(envelopeAt))) }

// Tag returns MPI_TAG.
func (s Status) Tag() int { return TagValues.In(int(*s.field(envelopeAt + 1))) }

// Code returns MPI_ERROR.
func (s Status) Code() int { return ErrorValues.In(int(*s.field(envelopeAt + 2))) }

// Bytes returns the length of the message.
func (s Status) Bytes() int {
	return int(uint32(*s.field(countAt))) | int(uint32(*s.field(countAt + 1))>>1)<<32
}

// Cancelled reports whether the operation was.
func (s Status) Cancelled() bool { return *s.field(countAt + 1)&1 != 0 }

// SetSource sets MPI_SOURCE.
func (s Status) SetSource(source int) { s.setEnvelope(0, RankValues.Out(source)) }

// SetTag sets MPI_TAG.
func (s Status) SetTag(tag int) { s.setEnvelope(1, TagValues.Out(tag)) }

// SetCode sets MPI_ERROR.
func (s Status) SetCode(code int) { s.setEnvelope(2, ErrorValues.Out(code)) }

func (s Status) setEnvelope(i, v int) {
	if s != 0 {
		*s.field(envelopeAt + i) = int32(v)
	}
}

// SetBytes sets the length of the message.
func (s Status) SetBytes(bytes int) {
	if s != 0 {
		s.setCount(bytes, s.Cancelled())
	}
}

// SetCancelled sets whether the operation was.
func (s Status) SetCancelled(cancelled bool) {
	if s != 0 {
		s.setCount(s.Bytes(), cancelled)
	}
}

// Statuses is an array of the program's, or zero if that is ignored.
type Statuses Address

// At returns an element, which is ignored if the array is.
func (s Statuses) At(i int) Status {
	if s == 0 {
		return 0
	}
	return Status(Address(s).Add(4 * statusInts * i))
}
