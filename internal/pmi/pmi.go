// Package pmi speaks PMI-1, the line protocol of MPICH's Hydra and of
// srun --mpi=pmi2. Each request is one line of key=value words, and has one
// line in reply:
//
//	cmd=get kvsname=job key=seed
//	cmd=get_result rc=0 value=c2VlZA
//
// With a [Client], a Go rank joins those launchers' jobs. With a [Session] for
// each rank and a [Store] for each host, gorun's agent serves MPICH's ranks.
package pmi

import "strings"

// maxLine bounds a request or a reply.
const maxLine = 64 << 10

// ContactKey names the one value that Go's ranks exchange: the job's secret, and then rank 0's addresses, as words.
const ContactKey = "gorun"

// parse returns a line's values by their keys. The protocol has no escapes.
func parse(line string) map[string]string {
	words := map[string]string{}
	for word := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(word, "=")
		words[key] = value
	}
	return words
}
