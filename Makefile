# A binary built with -race sleeps for a second as it exits.
export GORACE ?= atexit_sleep_ms=0

.PHONY: hello test test-plain test-portable test-arm64 test-heavy test-numpy test-cluster test-mpich test-rdma lint apidiff cross bench soak soak-rdma

hello: ## build gorun and run the example
	CGO_ENABLED=0 go build -o bin/ ./cmd/gorun ./examples/hello
	bin/gorun -np 4 bin/hello

# One package more than cores runs at a time, since some tests mostly sleep. Vet is left to lint and test-plain.
test: ## the tests, under the race detector, with long repetitions in their short form
	go test -race -vet=off -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) ./...

test-plain: ## the code that ships: the detector and the tag portable both replace its assembly and plain stores
	go test ./...

test-portable: ## the code that macOS uses, on Linux
	go test -tags portable ./...

test-arm64: ## the short tests on an emulated arm64; needs qemu-user
	GOARCH=arm64 go test -short -exec qemu-aarch64 ./...

test-heavy: ## gigabyte messages, memory bounds, 10,000 connections, 1,000 jobs, and the full forms under the detector; needs 6 GiB
	go test -tags heavy -run Heavy ./mpi
	go test -run InARow ./transport/ucp -connections 10000
	go test -run InARow ./launcher -jobs 1000
	go test -race -tags heavy ./cmd/gorun ./internal/engine ./internal/core ./internal/coll/integration ./internal/rma ./transport/ucp

test-numpy: ## files from NumPy and for it; needs a Python with NumPy, which PYTHON may name
	go test -count 1 -tags numpy -run NumPy ./internal/core/arrayfile

test-cluster: ## real ssh hosts and Slurm, in namespaces; needs root on Debian
	go test -tags cluster -run Cluster -p 1 -timeout 20m ./...

test-mpich: ## MPICH's programs under gorun; needs what test-cluster does, and a Python whose mpi4py uses MPICH, which PYTHON may name
	PYTHON=$(or $(PYTHON),python3) go test -count 1 -tags cluster,mpich -run ClusterMPICH ./cmd/gorun

test-rdma: ## the tag rdma, on Soft-RoCE in an emulated machine; needs root on Debian
	testbeds/with-rdma true
	go build -tags rdma -o bin/rdma/ ./cmd/gorun ./examples/hello ./examples/ucthello ./examples/clientserver
	go test -tags rdma -c -o bin/rdma/ ./transport/uct/rdma ./transport/uct/rdmacm ./internal/engine ./internal/rma ./transport/ucp \
		./mpi ./internal/core ./internal/core/window ./internal/coll/integration
	testbeds/with-rdma testbeds/rdma-checks bin/rdma

lint: ## needs libibverbs-dev and librdmacm-dev
	go vet -tags heavy,cluster,mpich,numpy,rdma,ctest ./...
	golangci-lint run --build-tags heavy,cluster,mpich,numpy,rdma,ctest ./...
	golangci-lint run --build-tags portable ./...

apidiff: ## the public packages against the last release; needs apidiff, and the headers that lint needs
	.ci/apidiff

bench: ## take the figures of docs/performance.md, in under 15 minutes; ONLY names parts or suites; needs gcc and micromamba
	bench/run $(ONLY)

SOAK_FOR ?= 20m
SOAK_REST ?= 20ms
soak_flags = -for $(SOAK_FOR) -rest $(SOAK_REST)

soak: ## mixed traffic on four transports side by side; fails if anything grows
	CGO_ENABLED=0 go build -o bin/ ./cmd/gorun ./bench/soak
	$(MAKE) -s -k -j4 soaking-shm soaking-tcp soaking-tls soaking-ud

soaking-%:
	bin/gorun -np 4 -transports $(subst tls,tcp -encrypt,$*) bin/soak $(soak_flags) -label $*

soak-rdma: ## the same on Soft-RoCE in an emulated machine; needs root on Debian
	testbeds/with-rdma true
	go build -tags rdma -o bin/rdma/ ./cmd/gorun ./bench/soak
	testbeds/with-rdma bin/rdma/gorun -np 4 -transports rdma bin/rdma/soak $(soak_flags) -label rdma

cross:
	GOOS=linux GOARCH=arm64 go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...

include capi/build.mk
