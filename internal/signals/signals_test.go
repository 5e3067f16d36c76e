package signals

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

const usr1, usr2, term = syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTERM

func TestListAddsToTheUsualSignals(t *testing.T) {
	usual := List{usr2, syscall.SIGALRM, syscall.SIGXCPU}
	for text, want := range map[string]List{
		"": usual, "SIGUSR2,SIGTERM,SIGTSTP": usual, "NONE": nil,
		"SIGUSR1": append(usual, usr1),
		fmt.Sprintf("%d,sigusr1, abrt", int(usr1)): append(usual, usr1, syscall.SIGABRT),
	} {
		list, err := ParseList(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, list, text)
		assert.Equal(t, !slices.Contains(want, usr1), list.Withholds(usr1), text)
		assert.Equal(t, want == nil, list.Withholds(usr2), text)
		assert.False(t, list.Withholds(term) || list.Withholds(syscall.SIGABRT), text)
	}
	all, err := ParseList("all")
	require.NoError(t, err)
	assert.Subset(t, all, append(usual, usr1, syscall.SIGABRT))
}

func TestListRefusesWhatCannotBeForwarded(t *testing.T) {
	for text, want := range map[string]string{
		"SIGKILL": "SIGKILL cannot", "13": "SIGPIPE cannot", "SIGURG": "SIGURG cannot",
		"SIGUSR3": `"SIGUSR3" is no signal`, "0": "no signal", "-1": "no signal", "999": "no signal", "SIGUSR1,": "no signal", "none,10": "no signal",
	} {
		_, err := ParseList(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzListHoldsOnlyWhatCanBeCaught(f *testing.F) {
	f.Add("SIGUSR1,6, xfsz")
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := ParseList(text)
		assert.Subset(t, named(usual, optional), list)
	})
}

func TestRanksGetEachSignalOnceByWhateverRoutesItComes(t *testing.T) {
	at := func(sig syscall.Signal, route Route, tenths int) Copy {
		return Copy{sig, route, time.Unix(0, 0).Add(time.Duration(tenths) * Spread / 10)}
	}
	for name, c := range map[string]struct {
		copies []Copy
		sent   int
	}{
		"to gorun, twice":            {[]Copy{at(usr2, ViaGorun, 0), at(usr2, ViaGorun, 1)}, 2},
		"to the task, twice":         {[]Copy{at(usr2, ViaStep, 0), at(usr2, ViaStep, 1)}, 2},
		"to gorun and the task":      {[]Copy{at(usr2, ViaGorun, 0), at(usr2, ViaStep, 1)}, 1},
		"to all, gorun first":        {[]Copy{at(usr2, Direct, 9), at(usr2, ViaGorun, 0)}, 0},
		"to all, twice":              {[]Copy{at(usr2, Direct, 0), at(usr2, Direct, 2), at(usr2, ViaGorun, 1), at(usr2, ViaGorun, 3)}, 0},
		"to all of a step":           {[]Copy{at(usr2, Direct, 0), at(usr2, ViaStep, 0), at(usr2, ViaStep, 1)}, 0},
		"to all, and soon to gorun":  {[]Copy{at(usr2, Direct, 0), at(usr2, ViaGorun, 1), at(usr2, ViaGorun, 2)}, 1},
		"to all, and later the task": {[]Copy{at(usr2, Direct, 0), at(usr2, ViaStep, 11)}, 1},
		"to all, the witness late":   {[]Copy{at(usr2, Direct, 15), at(usr2, ViaStep, 0)}, 0},
		"to all, gorun late":         {[]Copy{at(usr2, Direct, 0), at(usr2, ViaGorun, 30)}, 0},
		"to all, and later gorun":    {[]Copy{at(usr2, Direct, 0), at(usr2, ViaGorun, 41)}, 1},
		"another signal":             {[]Copy{at(usr1, Direct, 0), at(usr2, ViaGorun, 0)}, 1},
		"a time limit":               {[]Copy{at(term, ViaStep, 0), at(term, ViaStep, 1), at(term, ViaGorun, 100)}, 1},
		"SIGINT, and then SIGTERM":   {[]Copy{at(syscall.SIGINT, ViaStep, 0), at(term, ViaStep, 1)}, 2},
	} {
		var ledger Ledger
		sent := slices.DeleteFunc(c.copies, func(c Copy) bool { return !ledger.Enter(c) })
		assert.Len(t, sent, c.sent, name)
	}
}

func TestLedgerForgets(t *testing.T) {
	var ledger Ledger
	for second := range int64(100) {
		ledger.Enter(Copy{usr2, Direct, time.Unix(second, 0)})
		ledger.Enter(Copy{term, Direct, time.Unix(second, 0)})
	}
	assert.Less(t, len(ledger.receipts), 10)
}

func startsPrograms(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a program")
	}
}

func TestWitnessTellsOfEachSignalUntilItIsClosed(t *testing.T) {
	startsPrograms(t)
	w, err := StartWitness()
	require.NoError(t, err)
	for _, sig := range named("TERM TERM INT QUIT", jobControl, usual, optional) {
		require.NoError(t, syscall.Kill(w.pid, sig))
		w.Poll()
		assert.Equal(t, sig, <-w.Seen)
	}
	w.Close()
	_, err = syscall.Wait4(w.pid, nil, 0, nil)
	require.NoError(t, err)
}

func TestShieldedCommandOutlivesTheJobsSignals(t *testing.T) {
	startsPrograms(t)
	cmd := exec.Command("cat")
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, StartShielded(cmd))
	fmt.Fprintln(input)
	require.True(t, bufio.NewScanner(output).Scan())
	for _, sig := range named(ending, usual, optional) {
		require.NoError(t, cmd.Process.Signal(sig))
	}
	require.NoError(t, input.Close())
	require.NoError(t, cmd.Wait())

	assert.ErrorContains(t, StartShielded(exec.Command("no-such-shell")), "no-such-shell")
}
