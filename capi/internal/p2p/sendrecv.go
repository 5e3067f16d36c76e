package p2p

import (
	"cmp"
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Sendrecv implements MPI_Sendrecv.
func Sendrecv(sendbuf abi.Address, sendcount int, sendtype *object.Datatype, dest, sendtag int,
	recvbuf abi.Address, recvcount int, recvtype *object.Datatype, source, recvtag int, c *object.Comm, status abi.Status,
) error {
	payload, plainOut := sendtype.Plain(sendbuf, sendcount)
	buffer, plainIn := recvtype.Plain(recvbuf, recvcount)
	to, from := connected(c, dest), connected(c, source)
	if !plainOut || !plainIn || to == nil || from == nil || sendtag < 0 || !isTagOrAny(recvtag) || core.ActiveTracer() != nil {
		out, outErr := outgoing("Sendrecv", sendbuf, sendcount, sendtype, dest, sendtag, c)
		in, inErr := incoming("Sendrecv", recvbuf, recvcount, recvtype, source, recvtag, c)
		if err := cmp.Or(outErr, inErr); err != nil {
			return err
		}
		return exchange(&out, &in, false, status)
	}
	got, sendErr, recvErr := c.Core.Channel().Sendrecv(context.Background(),
		to, c.Core.Envelope(sendtag, sendtype.Twin, len(payload)/sendtype.Unit), payload, from, wanted(c, source, recvtag, len(buffer)), buffer)
	if setReceived(status, c, got); sendErr != nil || recvErr != nil {
		return errors.Join(explain(c, core.To("Sendrecv", dest, sendtag), sendErr), explain(c, core.From("Sendrecv", source, recvtag), recvErr))
	}
	return nil
}

// SendrecvReplace implements MPI_Sendrecv_replace.
func SendrecvReplace(buf abi.Address, count int, t *object.Datatype, dest, sendtag, source, recvtag int, c *object.Comm, status abi.Status) error {
	out, outErr := outgoing("Sendrecv_replace", buf, count, t, dest, sendtag, c)
	in, inErr := incoming("Sendrecv_replace", buf, count, t, source, recvtag, c)
	if err := cmp.Or(outErr, inErr); err != nil {
		return err
	}
	return exchange(&out, &in, true, status)
}

func exchange(out, in *transfer, replacing bool, status abi.Status) (err error) {
	c := out.comm
	var got engine.Status
	payload, plainOut := out.buffer()
	if buffer, plainIn := in.buffer(); plainOut && plainIn && !replacing {
		got, err = c.Core.Sendrecv(context.Background(), &out.peer, payload, &in.peer, buffer)
	} else {
		got, err = c.Core.SendrecvBlock(context.Background(), &out.peer, out.block(new(core.Block)), &in.peer, in.block(new(core.Block)))
	}
	setReceived(status, c, got)
	return err
}

// Isendrecv implements MPI_Isendrecv.
func Isendrecv(sendbuf abi.Address, sendcount int, sendtype *object.Datatype, dest, sendtag int,
	recvbuf abi.Address, recvcount int, recvtype *object.Datatype, source, recvtag int, c *object.Comm,
) (*object.Request, error) {
	out, outErr := outgoing("Isendrecv", sendbuf, sendcount, sendtype, dest, sendtag, c)
	in, inErr := incoming("Isendrecv", recvbuf, recvcount, recvtype, source, recvtag, c)
	if err := cmp.Or(outErr, inErr); err != nil {
		return nil, err
	}
	return in.irecvBeside(out.isend()), nil
}

// IsendrecvReplace implements MPI_Isendrecv_replace.
func IsendrecvReplace(buf abi.Address, count int, t *object.Datatype, dest, sendtag, source, recvtag int, c *object.Comm) (*object.Request, error) {
	out, outErr := outgoing("Isendrecv_replace", buf, count, t, dest, sendtag, c)
	in, inErr := incoming("Isendrecv_replace", buf, count, t, source, recvtag, c)
	if err := cmp.Or(outErr, inErr); err != nil {
		return nil, err
	}
	payload, _ := out.buffer()
	payload.Bytes = make([]byte, out.data.Size())
	out.data.Pack(payload.Bytes)
	return in.irecvBeside(c.Core.Isend(&out.peer, payload)), nil
}

// irecvBeside starts the receive, and returns a request for both it and a send. Cancelling that cancels only the receive.
func (x *transfer) irecvBeside(send *engine.Request) *object.Request {
	c, receive := x.comm, x.irecv()
	r := object.NewRequest(c, receive, object.Steps{
		Finish: func(got engine.Status, err error) (object.Result, error) {
			result, err := resultOfReceive(c, got, err)
			_, _, sendErr := send.Peek()
			return result, errors.Join(sendErr, err)
		},
		Cancel: func() error {
			receive.Cancel()
			return nil
		},
	})
	r.Also = []*engine.Request{send}
	return r
}
