// Package info implements the calls on info objects, all of which may come before MPI_Init.
package info

import (
	"os"
	"strconv"
	"strings"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

var environment = object.NewInfo(commandLine()...)

// commandLine is the part of the environment that is the same before MPI_Init and after it.
func commandLine() (hints []object.Hint) {
	if len(os.Args) > 0 {
		hints = append(hints, object.Hint{Key: "command", Value: os.Args[0]})
	}
	if len(os.Args) > 1 {
		hints = append(hints, object.Hint{Key: "argv", Value: strings.Join(os.Args[1:], " ")})
	}
	return hints
}

func init() {
	environment.Handle = abi.InfoEnv
	object.Infos.Define(abi.InfoEnv, environment)
	object.At(object.Started, func() error {
		environment.Set("maxprocs", strconv.Itoa(object.World.Size()))
		environment.Set("thread_level", abi.ThreadValues.Name(object.ThreadLevel))
		return nil
	})
}

func check(i *object.Info) error {
	if i == nil {
		return object.Infos.Invalid(abi.InfoNull)
	}
	return nil
}

func checkKey(i *object.Info, key string) error {
	if longest := abi.MaxInfoKey.Value(); i != nil && (key == "" || len(key) > longest) {
		return object.Errorf(abi.ErrInfoKey, "the key has %d characters, but must have 1 to %d", len(key), longest)
	}
	return check(i)
}

// Create implements MPI_Info_create.
func Create() *object.Info { return object.NewInfo().Publish() }

// CreateEnv implements MPI_Info_create_env.
func CreateEnv(_ int, _ abi.Address) *object.Info {
	return object.NewInfo(commandLine()...).Publish()
}

// Dup implements MPI_Info_dup.
func Dup(i *object.Info) (*object.Info, error) {
	if err := check(i); err != nil {
		return nil, err
	}
	return object.NewInfo(i.Hints()...).Publish(), nil
}

// Free implements MPI_Info_free.
func Free(i *object.Info) error {
	if i == environment {
		return object.Errorf(abi.ErrInfo, "MPI_INFO_ENV cannot be freed")
	}
	err := check(i)
	if err == nil {
		object.Infos.Remove(i.Handle)
	}
	return err
}

// Set implements MPI_Info_set.
func Set(i *object.Info, key, value string) error {
	if err := checkKey(i, key); err != nil {
		return err
	}
	if longest := abi.MaxInfoVal.Value(); len(value) > longest {
		return object.Errorf(abi.ErrInfoValue, "the value has %d characters, but may have %d", len(value), longest)
	}
	i.Set(key, value)
	return nil
}

// Delete implements MPI_Info_delete.
func Delete(i *object.Info, key string) error {
	err := checkKey(i, key)
	if err == nil && !i.Delete(key) {
		return object.Errorf(abi.ErrInfoNokey, "there is no key %q", key)
	}
	return err
}

// get stores as much of a value as fits in capacity bytes, and returns its whole length.
func get(i *object.Info, key string, to abi.Address, capacity int) (length int, found bool, err error) {
	switch err = checkKey(i, key); {
	case err != nil:
		return 0, false, err
	case capacity < 0:
		return 0, false, object.Errorf(abi.ErrArg, "the length of the buffer is negative")
	case capacity > 0 && !to.Valid():
		return 0, false, object.Null(abi.ErrArg, "value")
	}
	value, found := i.Get(key)
	if found {
		to.SetText(value, capacity)
	}
	return len(value), found, nil
}

// Get implements MPI_Info_get. Its length leaves the closing zero out.
func Get(i *object.Info, key string, length int, to abi.Address) (found bool, err error) {
	if length >= 0 {
		length++
	}
	_, found, err = get(i, key, to, length)
	return found, err
}

// GetString implements MPI_Info_get_string.
func GetString(i *object.Info, key string, capacity *int, to abi.Address) (bool, error) {
	length, found, err := get(i, key, to, *capacity)
	if found {
		*capacity = length + 1
	}
	return found, err
}

// GetValueLength implements MPI_Info_get_valuelen.
func GetValueLength(i *object.Info, key string, length *int, found *bool) error {
	n, ok, err := get(i, key, 0, 0)
	if ok {
		*length, *found = n, true
	}
	return err
}

// GetKeyCount implements MPI_Info_get_nkeys.
func GetKeyCount(i *object.Info) (int, error) { return len(i.Hints()), check(i) }

// GetKey implements MPI_Info_get_nthkey.
func GetKey(i *object.Info, n int) (string, error) {
	hints := i.Hints()
	if i != nil && (n < 0 || n >= len(hints)) {
		return "", object.Errorf(abi.ErrArg, "there is no key %d among %d", n, len(hints))
	}
	if err := check(i); err != nil {
		return "", err
	}
	return hints[n].Key, nil
}
