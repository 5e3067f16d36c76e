package typemap

import "math"

// A signature is a sequence of basic types: just one, or else some terms.
type signature struct {
	basic                    Basic
	terms                    []term
	size, elements, external int // external is the size in external32
}

// A term repeats a signature.
type term struct {
	count int
	*signature
}

// periodOf returns a signature of which that of blocks is a repetition. Some block has bytes.
func periodOf(blocks []Block) *signature {
	s := &signature{}
	for _, b := range blocks {
		if b.Count == 0 || b.Type.size == 0 {
			continue
		}
		period := b.Type.period
		count := b.Count * (b.Type.size / period.size)
		if len(s.terms) == 0 || s.terms[len(s.terms)-1].signature != period {
			s.terms = append(s.terms, term{0, period})
		}
		s.terms[len(s.terms)-1].count += count
		s.size, s.elements, s.external = s.size+count*period.size, s.elements+count*period.elements, s.external+count*period.external
	}
	if len(s.terms) == 1 {
		return s.terms[0].signature
	}
	return s
}

// Basic returns the basic type of all of t's elements, or None if they differ or there are none.
func (t *Type) Basic() Basic {
	if t.period == nil {
		return None
	}
	return t.period.basic
}

// ElementsIn returns the number of basic elements in the first so many packed bytes of a buffer, and whether the last ends there.
func (t *Type) ElementsIn(bytes int) (elements int, whole bool) {
	for s := t.period; s != nil; {
		elements, bytes = elements+bytes/s.size*s.elements, bytes%s.size
		terms := s.terms
		s = nil
		for _, term := range terms {
			if bytes < term.count*term.size {
				s = term.signature
				break
			}
			elements, bytes = elements+term.count*term.elements, bytes-term.count*term.size
		}
	}
	return elements, bytes == 0
}

// BytesOf returns the packed size of the first so many basic elements of a buffer, or [ErrTooLarge].
func (t *Type) BytesOf(elements int) (bytes int, err error) {
	if s := t.period; s != nil && elements > math.MaxInt/s.size*s.elements {
		return 0, ErrTooLarge
	}
	for s := t.period; s != nil; {
		bytes, elements = bytes+elements/s.elements*s.size, elements%s.elements
		terms := s.terms
		s = nil
		for _, term := range terms {
			if elements < term.count*term.elements {
				s = term.signature
				break
			}
			bytes, elements = bytes+term.count*term.size, elements-term.count*term.elements
		}
	}
	return bytes, nil
}

// each visits count repetitions of s, as runs of one basic type, until visit returns false. It reports whether it never did.
func (s *signature) each(count int, visit func(b Basic, count int) bool) bool {
	if s.basic != None {
		return visit(s.basic, count)
	}
	for range count {
		for _, term := range s.terms {
			if !term.each(term.count, visit) {
				return false
			}
		}
	}
	return true
}
