# The C library. The Makefile at the root includes this.

PREFIX ?= /usr/local
CFLAGS ?= -O2

c_build = bin/c
c_prefix = $(DESTDIR)$(abspath $(PREFIX))
c_sources = $(addprefix capi/front/,faults.c front.c load.c signals.c threads.c)
c_generated = $(foreach abi,standard mpich,$(c_build)/$(abi)/mpi.h $(c_build)/$(abi)/functions.c)
# Go would preempt by a signal, which may arrive once a thread is back in C, and cut its sleep short.
# It would also shrink the stacks that dispatch/stack.go has grown.
c_link = -w -X runtime.godebugDefault=asyncpreemptoff=1,gcshrinkstackoff=1
soname_standard = libmpi_abi.so.1
soname_mpich = libmpi.so.12

.PHONY: install-c test-c generate-c

# The generator touches only the files that change.
generate-c:
	cd capi && go run -trimpath ./internal/gen ../$(c_build)

$(c_generated): generate-c ;

$(c_build)/%/front.so: $(c_build)/%/mpi.h $(c_build)/%/functions.c $(wildcard capi/front/*)
	$(CC) $(CFLAGS) -std=gnu11 -Wall -Wextra -fPIC -shared -pthread -I$(@D) -o $@ $(c_sources) \
		-Wl,-soname,$(soname_$*) -Wl,-z,nodelete -Wl,-z,defs $(LDFLAGS) -ldl -lm

install-c: $(c_build)/standard/front.so $(c_build)/mpich/front.so ## the C library, mpicc and gorun, under PREFIX; needs a C compiler
	CGO_ENABLED=1 go build -trimpath -buildvcs=false -buildmode=c-shared -ldflags="$(c_link)" -overlay $(c_build)/overlay.json \
		-o $(c_build)/libgorun.so ./capi/internal/library
	CGO_ENABLED=0 go build -trimpath -o $(c_build)/gorun ./cmd/gorun
	install -CD -m 644 $(c_build)/standard/mpi.h "$(c_prefix)/include/mpi.h"
	install -CD -m 644 capi/install/mpi_abi.pc "$(c_prefix)/lib/pkgconfig/mpi_abi.pc"
	install -CD $(c_build)/standard/front.so "$(c_prefix)/lib/$(soname_standard)"
	install -CD $(c_build)/mpich/front.so "$(c_prefix)/lib/mpich/$(soname_mpich)"
	install -C $(c_build)/libgorun.so "$(c_prefix)/lib"
	install -CD -t "$(c_prefix)/bin" $(c_build)/gorun capi/install/mpicc
	ln -sf $(soname_standard) "$(c_prefix)/lib/libmpi_abi.so"
	cd "$(c_prefix)/bin" && ln -sf mpicc mpicxx && ln -sf gorun mpiexec && ln -sf gorun mpirun

# The tests' MPICH, with programs that were built for it.
MPICH ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mpi-peers/mpich-python

$(MPICH)/bin/python:
	micromamba create -y -q -p $(MPICH) -c conda-forge 'mpich=5.0' mpi4py 'h5py=*=mpi_mpich_*' cmake

test-c: $(MPICH)/bin/python ## the C library on both ABIs, beside MPICH, and under mpi4py and h5py; needs gcc, g++, pkg-config and micromamba
	MPICH=$(MPICH) go test -count 1 -tags ctest ./capi
