package comm

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Dup implements MPI_Comm_dup.
func Dup(c *object.Comm) (*object.Comm, error) { return DupWithInfo(c, nil) }

// DupWithInfo implements MPI_Comm_dup_with_info.
func DupWithInfo(c *object.Comm, info *object.Info) (*object.Comm, error) {
	both, local, err := inBoth(c, func(parent *core.Comm) (*core.Comm, error) {
		return parent.Dup(context.Background(), coll.Signature{Kind: coll.Dup})
	})
	if err != nil {
		return nil, err
	}
	return duplicate(c, both, local, info)
}

// inBoth derives a communicator from an intercommunicator's local group, and then from both groups. For any other, those are one.
func inBoth(c *object.Comm, derive func(parent *core.Comm) (*core.Comm, error)) (both, local *core.Comm, err error) {
	if local, err = derive(c.Local); err != nil || !c.IsInter() {
		return local, local, err
	}
	if both, err = derive(c.Core); err != nil && local != nil {
		local.Free()
	}
	return both, local, err
}

// duplicate gives the new communicator what it takes over from c.
func duplicate(c *object.Comm, both, local *core.Comm, info *object.Info) (*object.Comm, error) {
	child := object.NewIntercomm(c, both, local, c.IsFirst())
	child.Topology = c.Topology
	SetInfo(child, info)
	if err := c.Attributes.CopyTo(&child.Attributes, c.Handle, child.Handle); err != nil {
		child.Release()
		return nil, err
	}
	return child, nil
}

// Idup implements MPI_Comm_idup.
func Idup(c *object.Comm) (*object.Comm, *object.Request, error) { return IdupWithInfo(c, nil) }

// IdupWithInfo implements MPI_Comm_idup_with_info.
func IdupWithInfo(c *object.Comm, info *object.Info) (*object.Comm, *object.Request, error) {
	var work []*engine.Request
	both, local, err := inBoth(c, func(parent *core.Comm) (*core.Comm, error) {
		child, started, err := parent.StartDup()
		work = append(work, started)
		return child, err
	})
	if err != nil {
		return nil, nil, err
	}
	child, err := duplicate(c, both, local, info)
	if err != nil {
		return nil, nil, err
	}
	return child, object.NewRequest(c, work[len(work)-1], object.Steps{Finish: func(_ engine.Status, err error) (object.Result, error) {
		if len(work) > 1 { // every rank has begun that one too, so the wait is short
			_, localErr := work[0].Wait(context.Background())
			err = errors.Join(err, localErr)
		}
		if err != nil {
			Revoke(child)
		}
		return object.Empty, err
	}}), nil
}
