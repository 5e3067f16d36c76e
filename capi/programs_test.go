//go:build ctest

package capi

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A program's first comment may have these lines, which are shown with their defaults:
//
//	// ranks: 2                        it runs once for each number
//	// on: standard mpich-abi mpich    our library through either ABI, and MPICH itself
//	// flags:                          gorun's; it runs once for each such line
//	// status: 0                       the job's; none says that it hangs, and is ended once it has printed its output
//	// output:                         a regular expression for what the job prints; there may be several
var directive = regexp.MustCompile(`(?m)^// (ranks|on|flags|status|output):(.*)$`)

func directivesOf(t *testing.T, source string) map[string][]string {
	text, err := os.ReadFile(source)
	require.NoError(t, err)
	found := map[string][]string{}
	for _, m := range directive.FindAllStringSubmatch(string(text), -1) {
		found[m[1]] = append(found[m[1]], strings.TrimSpace(m[2]))
	}
	for name, value := range map[string]string{"ranks": "2", "on": "standard mpich-abi mpich", "flags": "", "status": "0"} {
		if found[name] == nil {
			found[name] = []string{value}
		}
	}
	return found
}

// TestPrograms runs each program in a chapter's folder of testdata.
func TestPrograms(t *testing.T) {
	sources, err := filepath.Glob("testdata/*/*.c")
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	for _, source := range sources {
		want := directivesOf(t, source)
		built := map[bool]string{}
		for library := range strings.FieldsSeq(want["on"][0]) {
			t.Run(strings.TrimSuffix(strings.TrimPrefix(source, "testdata/"), ".c")+"/"+library, func(t *testing.T) {
				forMPICH := library != "standard"
				if built[forMPICH] == "" {
					built[forMPICH] = compile(t, source, forMPICH)
				}
				for ranks := range strings.FieldsSeq(want["ranks"][0]) {
					for _, launcher := range launchersOf(t, library, want["flags"]) {
						checkJob(t, want, append(launcher, "-n", ranks, built[forMPICH]))
					}
				}
			})
		}
	}
}

func launchersOf(t *testing.T, library string, flagLines []string) (launchers [][]string) {
	gorun := []string{installed("bin/gorun")}
	switch library {
	case "mpich":
		return [][]string{append(isolated(), mpich+"/bin/mpiexec")}
	case "mpich-abi":
		gorun = append(gorun, "-mpich")
	default:
		require.Equal(t, "standard", library)
	}
	for _, flags := range flagLines {
		launchers = append(launchers, slices.Concat(gorun, strings.Fields(flags)))
	}
	return launchers
}

func checkJob(t *testing.T, want map[string][]string, command []string) {
	hangs := want["status"][0] == "none"
	output, status := runUntil(t, func(output string) bool {
		return hangs && !slices.ContainsFunc(want["output"], func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(output) })
	}, command...)
	if !hangs {
		assert.Equal(t, want["status"][0], strconv.Itoa(status), "the status of %s\n%s", strings.Join(command, " "), output)
	}
	for _, pattern := range want["output"] {
		assert.Regexp(t, pattern, output)
	}
}
