package onesided

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// FuzzDecode checks that a record which is accepted stays within its span.
func FuzzDecode(f *testing.F) {
	pairs := typemap.Pair(typemap.Int16, typemap.Int32)
	shaped := action{verb: Put, size: 6, shape: pairs, count: 2, skip: 6}
	f.Add(append(shaped.appendHeader(appendDefinition(nil, 1, pairs), 1), "abcdef"...))
	f.Add((&action{verb: Get, address: 8, size: 4}).appendHeader(nil, 0))
	f.Fuzz(func(t *testing.T, records []byte) {
		var s shapes
		for len(records) > 0 {
			var a action
			given, rest, ok := s.decode(&a, records)
			if !ok {
				return
			}
			require.Less(t, len(rest), len(records))
			if records = rest; a.verb > Get || a.span() > 1<<20 {
				continue
			}
			operand, result := datatype.Contiguous(given), datatype.Contiguous(make([]byte, a.size))
			require.NoError(t, new(Window).performOn(0, make([]byte, a.span()), &a, &operand, &result))
		}
	})
}
