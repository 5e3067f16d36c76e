package mpi

import (
	"fmt"
	"reflect"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// Bytes returns the memory of s, not a copy: write it to a file to save s, or read into it to restore s.
// The layout is this machine's, with any padding. A T that holds pointers gives [ErrType].
func Bytes[T any](s []T) ([]byte, error) {
	if !elem.Of[T]().Valid() {
		what := fmt.Sprintf("%v holds pointers, so its memory means nothing to another process; use encoding/gob", reflect.TypeFor[T]())
		return nil, noComm.fail("Bytes", what, ErrType)
	}
	return elem.Bytes(s), nil
}
