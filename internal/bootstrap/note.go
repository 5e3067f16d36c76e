package bootstrap

import "sync"

// A Note goes from one rank to another by way of their job, which needs no link between the two.
//
//	| kind 1 | out of descriptors 1 | data |
type Note struct {
	Kind NoteKind
	// OutOfDescriptors says that the sender can open no connection.
	OutOfDescriptors bool
	Data             []byte
}

// A NoteKind says what a note means.
type NoteKind uint8

const (
	// Ping asks a rank whether it runs.
	Ping NoteKind = iota + 1
	// Pong answers that it does.
	Pong
	// Departed says that the sender has passed the last vote of Finalize. The job says so for a rank that has finished.
	Departed
	// Vote carries a message of an agreement between ranks that no transport joins.
	Vote
	// Unreachable is for the job itself: the sender cannot reach the addressee, for the reason in Data.
	Unreachable
)

// Encode returns the data of a [control.Note].
func (n Note) Encode() []byte {
	b := []byte{byte(n.Kind), 0}
	if n.OutOfDescriptors {
		b[1] = 1
	}
	return append(b, n.Data...)
}

// DecodeNote reverses Encode.
func DecodeNote(b []byte) (n Note, ok bool) {
	if len(b) < 2 || NoteKind(b[0]) < Ping || NoteKind(b[0]) > Unreachable || b[1] > 1 {
		return Note{}, false
	}
	return Note{NoteKind(b[0]), b[1] == 1, b[2:]}, true
}

// An inbox hands a rank its notes in order, on a goroutine that lasts while there are any.
type inbox struct {
	mu      sync.Mutex // guards what follows
	waiting []arrivedNote
	read    func(from int, n Note)
	running bool
}

type arrivedNote struct {
	from int
	Note
}

func (b *inbox) open(read func(from int, n Note)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read = read
	b.startLocked()
}

func (b *inbox) put(from int, n Note) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, arrivedNote{from, n})
	b.startLocked()
}

func (b *inbox) startLocked() {
	if b.read != nil && len(b.waiting) > 0 && !b.running {
		b.running = true
		go b.deliver()
	}
}

func (b *inbox) deliver() {
	for {
		b.mu.Lock()
		batch, read := b.waiting, b.read
		b.waiting, b.running = nil, len(batch) > 0
		b.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, a := range batch {
			read(a.from, a.Note)
		}
	}
}
