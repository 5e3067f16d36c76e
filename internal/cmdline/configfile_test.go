package cmdline

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/launcher"
)

func savePrograms(t *testing.T, text string) {
	require.NoError(t, os.WriteFile("programs", []byte(text), 0o644))
}

func TestFileOfProgramsIsTheSameJobHoweverItWasSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	const plain = "-n 1 a x\n-n 2 b\n"
	for _, text := range []string{
		plain,
		strings.TrimSpace(plain),
		"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		strings.ReplaceAll(plain, "\n", "\r"),
		"\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"# don't\n\n // nor this\n\t-n\u00a01  a\tx # it's \\\n-n 2 b",
		"-n 1 \\\n  a x :\n-n 2 b \\",
		"-n 1 a 'x'\n: -n 2 b",
		"-n 1 a x : -n 2 b",
	} {
		savePrograms(t, text)
		assertSame(t, "-l -np 1 a x : -np 2 b", "-configfile programs -l")
		assertSame(t, "-np 1 a x : -np 2 b", "--app programs")
	}
}

func TestFlagsInAFileAreForTheirOwnLine(t *testing.T) {
	t.Chdir(t.TempDir())
	savePrograms(t, "-env B 2\n-x C=3 -wdir /d a 'x #y' c#d http://e\n-n 1 -- b :")
	assert.Equal(t, []launcher.Program{
		{Ranks: 4, Args: []string{"a", "x #y", "c#d", "http://e"}, Env: []string{"A=1", "B=2", "C=3"}, Dir: "/d"},
		{Ranks: 1, Args: []string{"b", ":"}, Env: []string{"A=1", "B=2"}},
	}, accepted(t, "-x A=1 -n 4 -configfile programs").Job.Programs)
}

func TestHostInAFileIsForItsOwnLineButHydrasHostsForAll(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string][3]string{
		"-host h -n 1 a\n-n 1 b":       {"", "h", ""},
		"-hosts h -n 1 a\n-n 1 b":      {"h", "", ""},
		"-host h\n-n 1 a\n-H i -n 1 b": {"h", "", "i"},
	} {
		savePrograms(t, text)
		job := accepted(t, "--app programs").Job
		assert.Equal(t, want, [3]string{job.Hosts, job.Programs[0].Hosts, job.Programs[1].Hosts}, text)
	}
}

func TestManualsFileOfProgramsMeansWhatItSays(t *testing.T) {
	example := regexp.MustCompile("(?s)## Files of programs.*?```\n(.*?)```").FindStringSubmatch(manual(t, "mpirun.md"))
	t.Chdir(t.TempDir())
	savePrograms(t, example[1])
	assertSame(t, "-genv MODE fast -np 1 ./server 'a long name' : -np 8 -x ROLE=worker ./worker -fast", "--app programs")
}

func TestBadFileOfProgramsIsNamedWithItsLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"# none\n":                "programs: it names no program",
		"-n 1 a\n\n-n 1 b it's":   "programs:3: a quote is not closed",
		"-n 1 a\n-nn 1 b":         "programs:2: unknown flag -nn",
		"-n 1 a\nb":               "programs:2: how many ranks of b?",
		"a\n-n 1 b":               "programs:2: how many ranks of a",
		"-n 1 a\n-n 2\n-n 3 b":    "programs:2: no program follows these flags",
		"-configfile programs\na": "programs:1: -configfile \"programs\": want one file",
		"-n 1 a\x00b":             "programs:1: this is no text",
	} {
		savePrograms(t, text)
		assertRefused(t, map[string]string{"-configfile programs": want})
	}
	assertRefused(t, map[string]string{"--app programs a": "may name none", "--app missing": "missing: no such file"})
}

func FuzzFileOfPrograms(f *testing.F) {
	f.Add("-genv A b\n# c\n-n 1 a 'x y' \\\n z : -n 2 b # it's\n: -n 1 -- c :")
	f.Add("'\\")
	f.Fuzz(func(t *testing.T, text string) {
		l := &Line{configFile: "programs", inherited: map[int][]string{}}
		if err := l.readConfig(text); err != nil {
			assert.Regexp(t, `^programs:(\d+:)? `, err.Error())
			return
		}
		require.NotEmpty(t, l.Job.Programs)
		for _, p := range l.Job.Programs {
			assert.NotEmpty(t, p.Args)
			assert.NotContains(t, strings.Join(p.Args, ""), "\n")
		}
	})
}
