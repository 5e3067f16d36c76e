package object

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core"
)

// An error's code holds its class, and the place of its message among the latest. It lies above all classes and below
// abi.ErrLastcode, and so is the same in both ABIs.
const (
	classBits    = 7
	firstMessage = 8
	keptMessages = abi.ErrLastcode>>classBits - firstMessage
)

var messages struct {
	sync.Mutex
	next  int
	codes [keptMessages]int
	texts [keptMessages]string
}

// CodeOf returns the code for an error of the call with this name, as a status holds it. err may be nil.
func CodeOf(call string, err error) int {
	if err == nil {
		return abi.Success
	}
	core.MarkReturned(err)
	if e, ok := errors.AsType[CodeError](err); ok {
		return int(e)
	}
	class := ClassOf(err)
	if class == abi.ErrInStatus || class == abi.ErrPending { // programs compare these with the code itself
		return class
	}
	text := explain(call, err)
	if IsRunning() {
		text = fmt.Sprintf("rank %d: %s", World.Core.Rank(), text)
	}
	messages.Lock()
	defer messages.Unlock()
	i := slices.Index(messages.texts[:], text)
	if i < 0 {
		i, messages.next = messages.next, (messages.next+1)%keptMessages
	}
	messages.codes[i], messages.texts[i] = (firstMessage+i)<<classBits|class, text
	return messages.codes[i]
}

// explain says which call failed, why, and with what class.
func explain(call string, err error) string {
	text := err.Error()
	// The core's errors begin with its own name for the call.
	if own := strings.TrimSuffix(strings.TrimPrefix(call, "MPI_"), "_c"); strings.HasPrefix(text, own+" ") || strings.HasPrefix(text, own+":") {
		text = call + text[len(own):]
	} else if !strings.HasPrefix(text, call) {
		text = call + ": " + text
	}
	if name := abi.ErrorValues.Name(ClassOf(err)); name != "" && !strings.Contains(text, name) {
		text += " (" + name + ")"
	}
	return text
}

// ClassOfCode returns a code's class, if it is a code.
func ClassOfCode(code int) (class int, known bool) {
	switch {
	case code >= firstUserCode:
		return userCodes.classOf(code)
	case code >= firstMessage<<classBits && code < abi.ErrLastcode:
		code &= 1<<classBits - 1
	}
	return code, abi.ErrorValues.Name(code) != ""
}

// Describe returns a code's message. Once many other errors have followed, that may be only its class's.
func Describe(code int) string {
	class, known := ClassOfCode(code)
	switch {
	case !known:
		return fmt.Sprintf("unknown error code %d", abi.ErrorValues.Out(code))
	case code >= firstUserCode:
		return userCodes.textOf(code)
	}
	messages.Lock()
	defer messages.Unlock()
	if i := code>>classBits - firstMessage; i >= 0 && i < keptMessages && messages.codes[i] == code {
		return messages.texts[i]
	}
	return abi.ErrorValues.Name(class) + ": " + meanings[class]
}

var meanings = map[int]string{
	abi.Success: "no error", abi.ErrLastcode: "the last predefined code",

	abi.ErrBuffer: "bad buffer", abi.ErrCount: "bad count", abi.ErrType: "bad datatype", abi.ErrTag: "bad tag",
	abi.ErrComm: "bad communicator", abi.ErrRank: "bad rank", abi.ErrRequest: "bad request", abi.ErrRoot: "bad root",
	abi.ErrGroup: "bad group", abi.ErrOp: "bad operation", abi.ErrTopology: "bad topology", abi.ErrDims: "bad dimensions",
	abi.ErrArg: "bad argument", abi.ErrKeyval: "bad attribute key", abi.ErrErrhandler: "bad error handler", abi.ErrSession: "bad session",
	abi.ErrInfo: "bad info", abi.ErrInfoKey: "bad info key", abi.ErrInfoValue: "bad info value", abi.ErrInfoNokey: "no such info key",

	abi.ErrUnknown: "the cause is not known", abi.ErrOther: "an error of no other class", abi.ErrIntern: "a fault in the library",
	abi.ErrTruncate: "the message is longer than its buffer", abi.ErrPending: "the request has not finished",
	abi.ErrInStatus: "the statuses hold the errors", abi.ErrNotSame: "ranks disagree on a collective", abi.ErrNoMem: "out of memory",
	abi.ErrValueTooLarge: "the result does not fit", abi.ErrUnsupportedOperation: "the call is not supported", abi.ErrAbi: "an error of the ABI",

	abi.ErrWin: "bad window", abi.ErrBase: "bad base address", abi.ErrSize: "bad size", abi.ErrDisp: "bad displacement",
	abi.ErrAssert: "bad assertion", abi.ErrLocktype: "bad type of lock", abi.ErrRmaAttach: "the memory cannot be attached",
	abi.ErrRmaConflict: "accesses to a window conflict", abi.ErrRmaRange: "the access lies outside the window",
	abi.ErrRmaShared: "the memory cannot be shared", abi.ErrRmaSync: "the window is in the wrong epoch", abi.ErrRmaFlavor: "the window is of the wrong flavor",

	abi.ErrFile: "bad file handle", abi.ErrAmode: "bad access mode", abi.ErrBadFile: "bad file name", abi.ErrAccess: "no permission",
	abi.ErrFileExists: "the file exists", abi.ErrFileInUse: "the file is in use", abi.ErrNoSuchFile: "no such file", abi.ErrIO: "input or output failed",
	abi.ErrNoSpace: "the disk is full", abi.ErrQuota: "over quota", abi.ErrReadOnly: "the file can only be read", abi.ErrConversion: "a conversion failed",
	abi.ErrDupDatarep: "the data representation exists", abi.ErrUnsupportedDatarep: "no such data representation",

	abi.ErrName: "no such service", abi.ErrPort: "bad port", abi.ErrService: "bad service", abi.ErrSpawn: "processes could not be started",

	abi.ErrProcAborted: "a rank has aborted", abi.ErrProcFailed: "a rank has died",
	abi.ErrProcFailedPending: "a rank that might have sent the message has died", abi.ErrRevoked: "the communicator was revoked",
}
