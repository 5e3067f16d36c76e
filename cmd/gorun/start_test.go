package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testsize"
)

func TestProgramThatNeverCallsInitJustRuns(t *testing.T) {
	out := ranks(t, 3, `echo $GORUN_RANK $GORUN_SIZE $GORUN_LOCAL_RANK`).output()
	assert.ElementsMatch(t, []string{"0 3 0", "1 3 1", "2 3 2"}, lines(out))
}

func TestRanksExchangeMessages(t *testing.T) {
	for _, n := range []int{1, 2, testsize.Pick(24, 256)} {
		assert.Equal(t, strings.Repeat("ok\n", n), gorun(t, "-np", fmt.Sprint(n), rankPath, "ring", "8").output())
	}
}

func TestProgramRunsAloneWithoutGorun(t *testing.T) {
	assert.Equal(t, "ok\n", command(t, rankPath, "ring", "8").output())
	r := command(t, rankPath, "fail", "abort", "7").run()
	assert.Equal(t, result{7, "last words\n", "rank 0 aborted with status 7\n"}, r)
}

func TestManyJobsRunAtOnce(t *testing.T) {
	var jobs []*job
	for range 16 {
		jobs = append(jobs, gorun(t, "-np", "2", "-transports", "tcp", rankPath, "ring", "8").start())
	}
	for _, j := range jobs {
		assert.Equal(t, result{stdout: "ok\nok\n"}, j.wait())
	}
}

var awkward = []string{"", " ", "a  b", `"'\`, "$HOME `id` *", "-np", "--", "x\ny", "\xff\xfe", "a:b", "é=ü", strings.Repeat("x", 100_000)}

func TestArgumentsArriveByteForByte(t *testing.T) {
	out := gorun(t, append([]string{"-np", "1", "sh", "-c", `printf '%s\0' "$@"`, "sh"}, awkward...)...).output()
	assert.Equal(t, strings.Join(awkward, "\x00")+"\x00", out)
}

func TestDoubleDashMakesAColonAnArgument(t *testing.T) {
	assert.Equal(t, "a : -np 2\n", gorun(t, "-np", "1", "--", "echo", "a", ":", "-np", "2").output())
}

func TestEnvironmentArrivesByteForByte(t *testing.T) {
	value := strings.Join(awkward, "")
	j := gorun(t, "-np", "1", "-x", "SET="+value, "-x", "NAMED", "-genv", "GLOBAL", value, "-x", "REPLACED=",
		"sh", "-c", `printf %s "$SET$NAMED$GLOBAL$INHERITED${REPLACED-unset}"`)
	j.Env = append(j.Env, "NAMED="+value, "INHERITED="+value, "REPLACED=old")
	assert.Equal(t, strings.Repeat(value, 4), j.output())
}

func TestPassingOnAnUnsetVariableWarns(t *testing.T) {
	assert.Equal(t, result{stderr: "gorun: warning: -x NO_SUCH: no such variable is set\n"},
		gorun(t, "-np", "1", "-x", "NO_SUCH", "true").run())
}

func TestRanksInheritTheShellsDescriptors(t *testing.T) {
	assert.Equal(t, "kept\n", shell(t, `$GORUN -np 1 sh -c 'echo kept >&3' 3>&1`).output())
}

func TestProgramsJoinedByColonsShareOneWorld(t *testing.T) {
	show := `echo $0 $GORUN_RANK/$GORUN_SIZE $A $B; exec $RANK ring 8`
	out := gorun(t, "--n", "1", "-x", "A=all", "sh", "-c", show, "first",
		":", "--np=2", "-x", "B=own", "sh", "-c", show, "second").output()
	assert.ElementsMatch(t, []string{"first 0/3 all", "second 1/3 all own", "second 2/3 all own", "ok", "ok", "ok"}, lines(out))
}

func TestWdirMovesTheRanksButStillFindsTheProgram(t *testing.T) {
	here := t.TempDir()
	there, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, path := range []string{here + "/near", there + "/far"} {
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\npwd -P\n"), 0o755))
	}
	for _, program := range []string{"./near", "near", "./far"} {
		j := gorun(t, "-np", "1", "-wdir", there, program)
		j.Dir = here
		assert.Equal(t, there+"\n", j.output())
	}
}

func TestTransportsReachTheRanks(t *testing.T) {
	assert.Contains(t, gorun(t, "-np", "1", "-transports", "tcp, self", rankPath, "self").output(), " true [tcp self] ")
}

func TestGOMAXPROCSYieldsToTheUsersOwn(t *testing.T) {
	assert.Equal(t, "7\n", shell(t, `GOMAXPROCS=7 $GORUN -np 1 printenv GOMAXPROCS`).output())
	assert.Equal(t, "1\n", gorun(t, "-np", "1", "-x", "GOMAXPROCS=1", "printenv", "GOMAXPROCS").output())
}

func TestSecondInitFailsAndLeavesTheJobUndisturbed(t *testing.T) {
	out := gorun(t, "-np", "2", rankPath, "twice").output()
	assert.Equal(t, 4, strings.Count(out, "a rank joins once"), out)
	assert.Equal(t, 2, strings.Count(out, "child: exit status 1"), out)
}

func TestRankCanRunAJobOfItsOwn(t *testing.T) {
	assert.Equal(t, strings.Repeat("ok\n", 6), ranks(t, 2, `$GORUN -np 2 $RANK ring 8 && $RANK ring 8`).output())
}

func TestProcessWithTheWrongKeyCannotJoin(t *testing.T) {
	r := ranks(t, 1, `GORUN_KEY=0123456789abcdef $RANK ring 8; $RANK ring 8`).run()
	assert.Contains(t, r.stderr, "wrong key")
	assert.Equal(t, result{stdout: "ok\n", stderr: r.stderr}, r)
}

func TestGoRunCanUseGorun(t *testing.T) {
	if !testsize.Full {
		t.Skip("this builds a program again, and the test of examples/hello does the same")
	}
	out := command(t, "go", "run", "-tags="+buildTags, "-exec", gorunPath+" -np 4", "./testdata/rank", "ring", "8").output()
	assert.Equal(t, strings.Repeat("ok\n", 4), out)
}

func TestVersionNamesTheBuild(t *testing.T) {
	assert.Regexp(t, `^gorun \S+ .*go1.* `+runtime.GOOS+"/"+runtime.GOARCH+"\n$", gorun(t, "--version").output())
}

func TestBadCommandLineIsExplainedBeforeAnythingRuns(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(folder+"/data", nil, 0o644))
	require.NoError(t, os.WriteFile(folder+"/main.go", nil, 0o644))
	require.NoError(t, os.WriteFile(folder+"/garbage", []byte("\x00\x01"), 0o755))
	require.NoError(t, os.WriteFile(folder+"/dos", []byte("#!/bin/sh\r\n"), 0o755))
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"", 2, "Usage:"},
		{"echo", 2, "Put -np N before it"},
		{"-np 2", 2, "no program"},
		{"-np", 2, "-np needs a value"},
		{"-np 0 echo", 2, "1 or more"},
		{"-np two echo", 2, `-np "two"`},
		{"-np 9999999 echo", 2, "at most 32768"},
		{"-np 1 -frobnicate echo", 2, "unknown flag -frobnicate"},
		{"-np 1 echo :", 2, `no program to run after ":"`},
		{"-np 1 echo a : b", 2, "put -- before"},
		{"-np 1 -x =1 echo", 2, "NAME=VALUE"},
		{"-np 1 -bind board echo", 2, "want none, socket, numa, core or hwthread"},
		{"-np 1 -timeout soon echo", 2, "a duration"},
		{"-np 1 -grace -1s echo", 2, "a duration"},
		{"-np 1 -transports tpc echo", 2, `unknown transport "tpc"`},
		{"-np 1 -wdir missing echo", 2, "-wdir missing: no such file"},
		{"-np 1 -wdir data echo", 2, "-wdir data: not a directory"},
		{"-np 1 echo : -np 4 ./missing", 127, "cannot run ./missing: no such file"},
		{"-np 4 missing", 127, "not found in PATH"},
		{"-np 4 ./dos", 127, "interpreter"},
		{"-np 4 ./data", 126, "permission denied"},
		{"-np 4 .", 126, "is a directory"},
		{"-np 4 main.go", 126, "go run -exec"},
		{"-np 4 ./garbage", 126, "neither a program"},
	} {
		j := gorun(t, strings.Fields(c.line)...)
		j.Dir = folder
		r := j.run()
		assert.Equal(t, c.status, r.status, c.line)
		assert.Equal(t, 1, strings.Count(r.stderr, c.says), "%s: %s", c.line, r.stderr)
		assert.Empty(t, r.stdout, c.line)
	}
}

func TestTooFewDescriptorsIsAnErrorThatNamesUlimit(t *testing.T) {
	r := shell(t, `ulimit -n 64; $GORUN -np 32 $RANK ring 8`).run()
	assert.Equal(t, result{1, "", "gorun: 32 ranks on one host need 112 open files, and the limit is 64; raise ulimit -n\n"}, r)
	assert.Empty(t, shell(t, `ulimit -n 112; $GORUN -np 32 $RANK self >/dev/null`).output(), "the stated number is enough")
	assert.Empty(t, shell(t, `ulimit -S -n 64; $GORUN -np 32 $RANK ring 8 >/dev/null`).output(), "a soft limit is raised")
}
