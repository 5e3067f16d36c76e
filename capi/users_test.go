//go:build ctest

package capi

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hello = "testdata/users/cmake/hello.c"

// greetings checks that a job of hello was one world, on our library.
func greetings(t *testing.T, ranks int, output string) {
	t.Helper()
	var want []string
	for rank := range ranks {
		want = append(want, fmt.Sprintf("%d of %d on gorun\n", rank, ranks))
	}
	assert.Equal(t, want, slices.Sorted(strings.Lines(output)))
}

// script runs a shell's commands, with our programs ahead of conda-forge's, and with args as $1 and onwards.
func script(t *testing.T, text string, args ...string) string {
	t.Helper()
	path := "PATH=" + installed("bin") + ":" + os.Getenv("PATH")
	return succeed(t, slices.Concat([]string{"env", path, "sh", "-ec", text, "sh"}, args)...)
}

func TestAProgramStartsAloneAndUnderAnyLauncher(t *testing.T) {
	program := compile(t, hello, false)
	greetings(t, 1, succeed(t, program))
	for _, launcher := range [][]string{{installed("bin/mpiexec")}, {installed("bin/mpirun")}, append(isolated(), mpich+"/bin/mpiexec")} {
		greetings(t, 2, succeed(t, append(launcher, "-n", "2", program)...))
	}
}

func TestMPICHsProgramsLoadOurLibraryEvenBehindAWrapper(t *testing.T) {
	greetings(t, 2, script(t, `gorun -mpich -np 2 sh -c '"$0"; true' "$1"`, compile(t, hello, true)))
}

// Many programs are linked to these, and their symbols are bound at once.
func TestMPICHsOtherLibrariesLoadOnOurs(t *testing.T) {
	program := compile(t, hello, true, "-L"+mpich+"/lib", "-Wl,--no-as-needed", "-lmpifort", "-lmpicxx")
	greetings(t, 2, script(t, `gorun -mpich -np 2 "$1"`, program))
}

func TestAProgramOfAnotherABIIsRefusedUnderMPICHs(t *testing.T) {
	output, status := run(t, installed("bin/gorun"), "-mpich", "-np", "1", compile(t, hello, false))
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "this one uses libmpi_abi.so.1")
}

func TestBuildSystemsFindTheLibrary(t *testing.T) {
	source := absolute(t, hello)
	for name, build := range map[string]string{
		"in two steps": `mpicc -std=c99 -pedantic -Werror -c "$1" && mpicc hello.o -o hello`,
		"pkg-config":   `cc "$1" $(PKG_CONFIG_PATH="$2/lib/pkgconfig" pkg-config --cflags --libs mpi_abi) -o hello`,
		"CMake":        `"$3/bin/cmake" "${1%/*}" >&2 && make >&2`,
	} {
		t.Run(name, func(t *testing.T) {
			greetings(t, 2, script(t, "{ "+build+"; } 2>log || { cat log; exit 1; }; gorun -np 2 ./hello", source, prefix, mpich))
		})
	}
}

func TestAnErrorHandlerMayThrow(t *testing.T) {
	assert.Equal(t, "caught\ncaught\n", script(t, `mpicxx "$1" && gorun -np 2 ./a.out`, absolute(t, "testdata/users/cxx/throw.cpp")))
}

func TestEachRankKnowsItsProgramsNumber(t *testing.T) {
	program := compile(t, "testdata/users/appnum/appnum.c", false)
	output := succeed(t, installed("bin/gorun"), "-np", "2", program, ":", "-np", "1", program)
	assert.Equal(t, []string{"0: 0\n", "1: 0\n", "2: 1\n"}, slices.Sorted(strings.Lines(output)))
	assert.Equal(t, "0: -1\n", succeed(t, program))
}

// buildHalves builds the two programs in a folder of testdata/users.
func buildHalves(t *testing.T, name string) (cHalf, goHalf string) {
	t.Helper()
	folder, goHalf := "testdata/users/"+name, t.TempDir()+"/"+name
	succeed(t, "env", "CGO_ENABLED=0", "go", "-C", absolute(t, folder), "build", "-trimpath", "-o", goHalf)
	return compile(t, folder+"/"+name+".c", false), goHalf
}

func TestGoRanksAdmitACRank(t *testing.T) {
	cHalf, goHalf := buildHalves(t, "newcomer")
	for name, commands := range map[string]string{
		"as a replacement": `gorun -respawn 1 -np 1 "$1" : -np 1 "$2" died`,
		"as a joiner": `gorun -open job -np 1 "$1" &
			until [ -s job ]; do kill -0 $!; sleep 0.05; done
			gorun -join job -np 1 "$2" || kill $!; wait $!`,
	} {
		t.Run(name, func(t *testing.T) {
			command := append(isolated(), "env", "PATH="+installed("bin")+":"+os.Getenv("PATH"), "sh", "-ec", commands, "sh", goHalf, cHalf)
			assert.Contains(t, succeed(t, command...), "C: rank 1 of 2 has 11\n")
		})
	}
}

func TestCAndGoRanksShareAJob(t *testing.T) {
	cHalf, goHalf := buildHalves(t, "twin")
	for _, transport := range []string{"shm", "tcp"} {
		output := succeed(t, installed("bin/gorun"), "-transports", transport, "-np", "2", cHalf, ":", "-np", "2", goHalf)
		assert.Equal(t, []string{"C: 2 3\n", "C: 4 3\n", "Go: [2] [7 8] [0 1 2 3]\n", "Go: [4] [7 8] [0 1 2 3]\n"}, slices.Sorted(strings.Lines(output)))
	}
}

// The other host is this one, with empty folders in place of the library's and the programs'.
func TestTheLibraryTravelsToAHostThatLacksIt(t *testing.T) {
	standard, forMPICH := compile(t, hello, false), compile(t, hello, true)
	shell := writeSource(t, "shell", fmt.Sprintf(`shift
exec unshare --mount sh -ec 'mount -t tmpfs none "$1"; XDG_CACHE_HOME=$2 exec sh -c "$3"' sh %q %q "$*"`, absolute(t, "../bin/c"), t.TempDir()))
	for _, program := range [][]string{{standard}, {"-mpich", forMPICH}} {
		greetings(t, 2, succeed(t, slices.Concat(isolated(), []string{installed("bin/gorun"), "-rsh", "sh " + shell, "-host", "far:2"}, program)...))
	}
}

func TestPrebuiltPythonPackagesWork(t *testing.T) {
	for name, word := range map[string]string{"tour": "toured\n", "hdf5": "stored\n"} {
		t.Run(name, func(t *testing.T) {
			output := script(t, `gorun -mpich -np 3 "$1/bin/python" -W ignore "$2"`, mpich, absolute(t, "testdata/users/python/"+name+".py"))
			assert.Equal(t, strings.Repeat(word, 3), output)
		})
	}
}

// The library is then opened with the module that needs it, and is not global.
func TestPythonCanOpenTheLibraryItself(t *testing.T) {
	const program = `import ctypes, sys
mpi = ctypes.CDLL(sys.argv[1])
world, size = ctypes.c_void_p(0x101), ctypes.c_int()
print(mpi.MPI_Init(None, None), mpi.MPI_Comm_size(world, ctypes.byref(size)), size.value, mpi.MPI_Barrier(world), mpi.MPI_Finalize())`
	assert.Equal(t, "0 0 2 0 0\n0 0 2 0 0\n", script(t, `gorun -np 2 "$1/bin/python" -c "$2" "$3"`, mpich, program, installed("lib/libmpi_abi.so.1")))
}

func TestTheManualsFirstScreenRuns(t *testing.T) {
	page, err := os.ReadFile("../docs/c.md")
	require.NoError(t, err)
	first, _, _ := strings.Cut(string(page), "\n## ")
	blocks := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(first, -1) {
		blocks[block[1]] += block[2]
	}
	// The library and Python are installed already.
	commands := regexp.MustCompile(`(?m)^(make|export|conda) .*$`).ReplaceAllString(blocks["sh"], "")
	output := script(t, `printf %s "$1" >sum.c; printf %s "$2" >sum.py; mkdir bin; ln -s "$3/bin/python" bin; PATH=$PWD/bin:$PATH`+"\n"+commands,
		blocks["c"], blocks["python"], mpich)
	assert.Equal(t, strings.Repeat("the sum is 6\n", 8), output)
}
