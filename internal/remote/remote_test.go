package remote

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/leak"
)

// Whole sessions are tested in cmd/gorun, through the real binary.

func TestMain(m *testing.M) { leak.Main(m) }

func TestScriptSurvivesTheSingleQuotesOfAnyLoginShell(t *testing.T) {
	assert.NotRegexp(t, `['\\!\n#]`, script())
}

func TestRunningACachedGorunKeepsItFromBeingPruned(t *testing.T) {
	home := t.TempDir()
	entry, old := filepath.Join(home, "gorun", "digest"), time.Now().Add(-time.Hour)
	require.NoError(t, os.MkdirAll(entry, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(entry, "gorun"), []byte("#!/bin/sh\necho $1\n"), 0o700))
	require.NoError(t, os.Chtimes(entry, old, old))
	cmd := exec.Command("/bin/sh", "-c", script())
	cmd.Env, cmd.Stdin = append(os.Environ(), "XDG_CACHE_HOME="+home), strings.NewReader("digest 1 -\n")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, HostFlag+"\n", string(output))
	info, err := os.Stat(entry)
	require.NoError(t, err)
	assert.Greater(t, info.ModTime(), old.Add(time.Minute))
}

func TestUsersOptionsComeFirstAndTheHostAfterAllOptions(t *testing.T) {
	cmd, err := Login([]string{"/usr/bin/ssh", "-o", "BatchMode=no"}, time.Minute).command(t.Context(), hosts.Host{Name: "a", User: "me", Port: 23})
	require.NoError(t, err)
	args := cmd.Args
	assert.Subset(t, args, []string{"ServerAliveInterval=18", "ServerAliveCountMax=6"})
	assert.Equal(t, []string{"/usr/bin/ssh", "-o", "BatchMode=no", "-p", "23"}, args[:5])
	assert.Equal(t, []string{"--", "me@a"}, args[len(args)-3:len(args)-1])
}

func TestQuotesKeepAWordTogether(t *testing.T) {
	words, err := SplitCommand(` ssh  -i "my key" -o'A=b "c"' '' $HOME`)
	require.NoError(t, err)
	assert.Equal(t, []string{"ssh", "-i", "my key", `-oA=b "c"`, "", "$HOME"}, words)
}

func TestOtherArchitectureIsRefusedBeforeAnyCopy(t *testing.T) {
	var sent strings.Builder
	err := handshake(bufio.NewReader(strings.NewReader(marker+"send Plan9 mips\n")), &sent, io.Discard)
	require.ErrorContains(t, err, "architecture is plan9/mips")
	assert.Empty(t, sent.String())
}

func FuzzBannerNeverHidesTheMarkerOrEatsTheLink(f *testing.F) {
	f.Add("Welcome\r\n\x00no newline")
	f.Add(strings.Repeat("x", 2*maxOutput-5))
	f.Fuzz(func(t *testing.T, banner string) {
		if strings.Contains(banner, marker) {
			t.Skip()
		}
		from := bufio.NewReader(strings.NewReader(banner + Ready + "link"))
		request, err := awaitRequest(from, io.Discard)
		require.NoError(t, err)
		rest, _ := io.ReadAll(from)
		assert.Equal(t, "ready link", request+" "+string(rest))
	})
}

func FuzzQuotedWordStaysWhole(f *testing.F) {
	f.Add(`a "b" $c`)
	f.Fuzz(func(t *testing.T, word string) {
		words, err := SplitCommand("ssh '" + word + "'")
		if !strings.Contains(word, "'") {
			require.NoError(t, err)
			assert.Equal(t, []string{"ssh", word}, words)
		}
	})
}
