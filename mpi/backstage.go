package mpi

import (
	"github.com/gorun-mpi/gorun/internal/backstage"
	"github.com/gorun-mpi/gorun/transport/ucp"
)

// ucpBackstage has the calls of package ucp that are for this module alone.
var ucpBackstage = ucp.Backstage(backstage.Pass{})
