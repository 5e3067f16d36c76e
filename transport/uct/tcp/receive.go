package tcp

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

var errCorrupt = errors.New("the peer sent something that is not a frame")

// A reader is the receiving half of an endpoint. All it keeps between reads is the
// start of a frame: a payload that is cut short is announced and passed on in pieces.
type reader struct {
	// Of the announced message, offset bytes have come and missing have not.
	offset, missing int
	carried         int
	carry           [frameSize]byte
	awaitsOffset    bool // the connection resumes another, and has yet to say from where
	unread          bool // the stream holds bytes that it took from the socket
}

// ahead says that there is something to receive which no arrival will announce.
func (r *reader) ahead() bool { return r.carried == frameSize || r.unread }

// receive reads and delivers what has come, and says whether anything had.
func (e *endpoint) receive() bool {
	r := &e.in
	active := r.carried == frameSize
	if active {
		r.carried = 0
		e.parse(r.carry[:])
	}
	for i := 0; i < readLimit && e.hasSocket(); i++ {
		var n int
		var more bool
		var err error
		switch {
		case r.awaitsOffset:
			n, more, err = e.readOffset()
		case r.missing > maxStaged:
			n, more, err = e.readDirect()
		default:
			n, more, err = e.readStaged()
		}
		if err != nil {
			e.end(err)
			return true
		}
		active = active || n > 0
		if !more {
			break
		}
	}
	return active
}

// readStaged reads into the staging buffer, and says whether the socket may have more.
func (e *endpoint) readStaged() (n int, more bool, err error) {
	r, staging := &e.in, e.iface.staging
	if n, err = e.stream.read(staging[r.carried:], nil); n == 0 {
		return 0, false, err
	}
	race.Received()
	e.noteRead(n)
	filled := copy(staging, r.carry[:r.carried]) + n
	r.carried = 0
	e.parse(staging[:filled])
	// Between messages the driver gets its turn, to make ready for the next.
	return n, filled == len(staging) && r.missing > 0, nil
}

// readDirect reads a long payload into its place. The next frame comes with its
// end, so that in a run of long messages nothing is staged.
func (e *endpoint) readDirect() (n int, more bool, err error) {
	r := &e.in
	buffer := e.receiver.Buffer(r.offset)
	if e.state == closed {
		return 0, false, nil
	}
	if len(buffer) == 0 {
		buffer = e.iface.staging
	}
	buffer = buffer[:min(len(buffer), r.missing, maxRead)]
	var next []byte
	if len(buffer) == r.missing {
		next = r.carry[:]
	}
	if n, err = e.stream.read(buffer, next); n == 0 {
		return 0, false, err
	}
	race.Received()
	e.noteRead(n)
	if r.carried = max(0, n-len(buffer)); r.carried == frameSize {
		e.deferWork()
	}
	e.advance(n - r.carried)
	return n, n == len(buffer) && r.missing > 0, nil
}

// parse delivers all of data, but for the start of a frame at its end.
func (e *endpoint) parse(data []byte) {
	r := &e.in
	var f frame
	for len(data) > 0 && e.state != closed {
		if r.missing > 0 {
			n := min(len(data), r.missing)
			e.place(data[:n])
			data = data[n:]
			continue
		}
		if len(data) < frameSize {
			r.carried = copy(r.carry[:], data)
			return
		}
		if !f.decode((*[frameSize]byte)(data)) {
			if !e.onControl(data[0], &f) {
				e.Fail(e.link.Wrap(errCorrupt))
			}
			data = data[frameSize:]
			continue
		}
		data = data[frameSize:]
		if f.size <= min(len(data), maxCopy) {
			e.receiver.Deliver(f.id, f.header, data[:f.size:f.size])
			data = data[f.size:]
		} else {
			r.offset, r.missing = 0, f.size
			e.receiver.Announce(f.id, f.header, f.size)
		}
	}
}

// place copies a staged piece of the announced message to where it belongs.
func (e *endpoint) place(piece []byte) {
	done := 0
	if unpacker, ok := e.receiver.(uct.Unpacker); ok && unpacker.Unpack(e.in.offset, piece) {
		done = len(piece)
	}
	for done < len(piece) && e.state != closed {
		buffer := e.receiver.Buffer(e.in.offset + done)
		if e.state == closed || len(buffer) == 0 {
			break
		}
		done += copy(buffer, piece[done:])
	}
	if e.state != closed {
		e.advance(len(piece))
	}
}

func (e *endpoint) advance(n int) {
	e.in.offset += n
	if e.in.missing -= n; e.in.missing == 0 {
		e.receiver.Complete()
	}
}

// end suspends or fails an endpoint whose stream has ended.
func (e *endpoint) end(cause error) {
	// A bad buffer, which only a C program can pass, would break every later connection too.
	badBuffer := errors.Is(cause, syscall.EFAULT) || errors.Is(e.out.failure, syscall.EFAULT)
	resumes := e.ledger != nil && !badBuffer && (errors.Is(cause, io.EOF) || errors.As(cause, new(syscall.Errno)))
	if resumes && e.state != broken {
		e.breakOff(cause)
		e.noteUnread(true) // more may have come since, if only this side has shut the socket down
		return
	}
	if e.out.failure != nil {
		cause = e.out.failure
	}
	if resumes {
		e.suspend(cause)
		return
	}
	err := uct.ErrClosed
	if !errors.Is(cause, io.EOF) {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	e.Fail(e.link.Wrap(err))
}
