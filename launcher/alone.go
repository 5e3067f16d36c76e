package launcher

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
)

// noteAlone takes a process that has become a world of one. The user hears of all such in one line:
// as soon as that is every rank, or else at the job's end.
func (s *supervisor) noteAlone(id int) {
	if s.alone = append(s.alone, id); len(s.alone) == len(s.layout.hostOf) {
		s.sayAlone()
	}
}

func (s *supervisor) sayAlone() {
	if len(s.alone) == 0 {
		return
	}
	worlds := "separate worlds"
	if len(s.alone) == 1 {
		worlds = "a world"
	}
	s.output.say(fmt.Sprintf("%s became %s of one, because the GORUN_ variables did not reach the program; "+
		"have its wrapper or container pass them on, or set %s=1 there to run alone", s.ranks.list(s.alone), worlds, bootstrap.EnvSize))
	s.alone = nil
}
