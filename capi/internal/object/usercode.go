package object

import (
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

// firstUserCode lies above MPI_ERR_LASTCODE in both ABIs.
const firstUserCode = 1 << 30

// A registry holds the classes and codes that the program has added. A class is its own code.
type registry struct {
	sync.Mutex
	added   int
	classes map[int]int
	texts   map[int]string
}

var userCodes = registry{classes: map[int]int{}, texts: map[int]string{}}

func (r *registry) classOf(code int) (class int, known bool) {
	r.Lock()
	defer r.Unlock()
	class, known = r.classes[code]
	return class, known
}

func (r *registry) textOf(code int) string {
	r.Lock()
	defer r.Unlock()
	return r.texts[code]
}

// AddErrorCode returns a new code of this class, or a new class if that is abi.Undefined.
func AddErrorCode(class int) int {
	r := &userCodes
	r.Lock()
	defer r.Unlock()
	code := firstUserCode + r.added
	if r.added++; class == abi.Undefined {
		class = code
	}
	r.classes[code] = class
	return code
}

// LastUsedCode is the value of MPI_LASTUSEDCODE: the greatest class.
func LastUsedCode() int {
	r := &userCodes
	r.Lock()
	defer r.Unlock()
	last := abi.ErrLastcode
	for _, class := range r.classes {
		last = max(last, class)
	}
	return last
}

func (r *registry) checkLocked(code int) error {
	if _, known := r.classes[code]; !known {
		return Errorf(abi.ErrArg, "%d is no class or code that the program has added", abi.ErrorValues.Out(code))
	}
	return nil
}

// RemoveErrorCode undoes AddErrorCode, once nothing depends on the code or the class.
func RemoveErrorCode(code int, isClass bool) error {
	r := &userCodes
	r.Lock()
	defer r.Unlock()
	if err := r.checkLocked(code); err != nil {
		return err
	}
	if isClass != (r.classes[code] == code) {
		return Errorf(abi.ErrArg, "%d is a class where a code is needed, or the reverse", code)
	}
	if _, has := r.texts[code]; has {
		return Errorf(abi.ErrOther, "%d still has a string", code)
	}
	for other, class := range r.classes {
		if class == code && other != code {
			return Errorf(abi.ErrOther, "class %d still has the code %d", code, other)
		}
	}
	delete(r.classes, code)
	return nil
}

// SetErrorString gives a message to a code that the program has added.
func SetErrorString(code int, text string) error {
	r := &userCodes
	r.Lock()
	defer r.Unlock()
	err := r.checkLocked(code)
	if err == nil {
		r.texts[code] = text
	}
	return err
}

// RemoveErrorString undoes SetErrorString.
func RemoveErrorString(code int) error {
	r := &userCodes
	r.Lock()
	defer r.Unlock()
	if _, has := r.texts[code]; !has {
		return Errorf(abi.ErrArg, "%d has no string that the program has added", abi.ErrorValues.Out(code))
	}
	delete(r.texts, code)
	return nil
}
