package uct

// A Monitor is an Endpoint on a network, which can be cut without a word. It only
// tells what it sees: how long to bear that is for its owner to say.
type Monitor interface {
	// Silence may cost a system call. It leaves the interface armed.
	Silence() Silence
}

// A Silence describes an answer that is overdue. It is zero if there is none, and a
// peer whose host answers that its buffers are full owes none.
type Silence struct {
	// Cause says what has gone unanswered.
	Cause error
	// Heard differs between two silences if the peer has answered in between. It is 0 only
	// while connecting, and then says that the peer cannot yet take the endpoint for connected.
	Heard uint64
	// Tries changes whenever this side asks again, which it may do more and more rarely.
	Tries uint64
	// HostAnswers counts the signs of life from the peer's host, by the transport's own protocol, and
	// OtherAnswers those by another. While they rise, the peer is stopped or a firewall is in the way.
	HostAnswers, OtherAnswers uint64
}
