# A binary built with -race sleeps for a second as it exits.
export GORACE ?= atexit_sleep_ms=0

.PHONY: hello test test-portable test-heavy test-cluster test-rdma lint cross bench

hello: ## build gorun and run the example
	CGO_ENABLED=0 go build -o bin/ ./cmd/gorun ./examples/hello
	bin/gorun -np 4 bin/hello

test: ## the tests, under the race detector
	go test -race ./...

test-portable: ## the code that macOS uses, on Linux
	go test -tags portable ./...

test-heavy: ## gigabyte messages, memory bounds and 10,000 connections; needs 6 GiB
	go test -tags heavy -run Heavy ./mpi
	go test -run InARow ./transport/ucp -connections 10000

test-cluster: ## real ssh hosts and Slurm, in namespaces; needs root on Debian
	go test -tags cluster -run Cluster -p 1 -timeout 20m ./...

test-rdma: ## the tag rdma, on Soft-RoCE in an emulated machine; needs root on Debian
	testbeds/with-rdma true
	go build -tags rdma -o bin/rdma/ ./cmd/gorun ./examples/hello ./examples/ucthello ./examples/clientserver
	go test -tags rdma -c -o bin/rdma/ ./transport/uct/rdma ./transport/uct/rdmacm ./transport/ucp ./mpi
	testbeds/with-rdma testbeds/rdma-checks bin/rdma

lint: ## needs libibverbs-dev and librdmacm-dev
	go vet -tags heavy,cluster,rdma ./...
	golangci-lint run --build-tags heavy,cluster,rdma ./...
	golangci-lint run --build-tags portable ./...

bench: ## time gorun beside Open MPI, UCX and MPICH, and draw the plots; needs gcc and micromamba
	-go run ./bench/compare -o docs sweep sweep-tcp
	go run ./bench/compare

cross:
	GOOS=linux GOARCH=arm64 go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
