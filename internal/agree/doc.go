// Package agree lets ranks reach one decision although any of them may die at any
// moment. A [Machine] is one rank's part in one agreement. It does no I/O: messages
// and news of deaths go in, and messages come out.
//
// It asks two things of its user. A rank that is said to be dead is dead, and each
// death is told to every living rank in the end.
//
// # Protocol
//
// A rank's view is the ranks that it knows to be dead. The others form a tree, whose
// root is the lowest of them. Four waves cross it:
//
//	Vote      up    each rank sends the AND of its subtree
//	Proposal  down  each rank holds on to it
//	Ack       up
//	Done      down  what a rank holds is now the decision
//
// Each message carries its sender's view, which the receiver adds to its own. A
// message from a smaller view is stale. A rank whose view grows starts again in the
// new tree, and a root that holds a proposal makes the same one again.
//
// No rank finishes before every living rank holds the decision. So even a rank that
// finishes and then dies had the same one as the rest. And a rank that has finished
// need remember nothing: it answers whatever comes with a bare Done. So does a rank
// that will never take part, which the asker can tell because it holds no proposal.
package agree
