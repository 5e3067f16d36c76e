// Package uctmock makes a real transport stand in for one that tests cannot have.
package uctmock

import (
	"errors"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// PairsOnly is a transport that connects only endpoint to endpoint, as some hardware must. The one within must be able to.
type PairsOnly struct{ uct.Transport }

// Open implements [uct.Transport].
func (t PairsOnly) Open(config uct.Config) (uct.Interface, error) {
	iface, err := t.Transport.Open(config)
	if err != nil {
		return nil, err
	}
	return pairsOnly{iface, iface.(uct.Pairer)}, nil
}

type pairsOnly struct {
	uct.Interface
	uct.Pairer
}

func (f pairsOnly) Attributes() uct.Attributes {
	a := f.Interface.Attributes()
	a.ConnectsToInterface = false
	return a
}

func (pairsOnly) Connect(uct.Peer, []byte, uct.Receiver) (uct.Endpoint, error) {
	return nil, errors.New("this interface connects only endpoint to endpoint")
}
