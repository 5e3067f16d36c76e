package record

import (
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/gorun-mpi/gorun/internal/callsite"
	"github.com/gorun-mpi/gorun/internal/report"
)

const (
	module     = "github.com/gorun-mpi/gorun/"
	apiPackage = module + "mpi."
)

// SiteOf finds in a stack, innermost frame first, the call that the user's code made into package mpi, or into the C library.
func SiteOf(stack []uintptr) (site report.Site) {
	if site.Call, site.File, site.Line = callsite.DescribeForeign(stack); site.Call != "" {
		return site
	}
	frames := runtime.CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name := callName(frame.Function); name != "" {
			site.Call = name
		} else if !isOurs(frame.Function) {
			site.File, site.Line = frame.File, frame.Line
			break
		}
	}
	return site
}

func isOurs(function string) bool {
	return isRuntime(function) || hasPrefix(function, apiPackage, module+"mpi/mpitest.", module+"capi/", module+"transport/", module+"internal/")
}

func isRuntime(function string) bool { return hasPrefix(function, "runtime.", "sync.") }

func hasPrefix(function string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// callName turns the function ".../mpi.(*Window[...]).Put" into "Window.Put", and
// ".../mpi.(*Comm).Barrier" into "Barrier". It returns "" for all but the public calls.
func callName(function string) string {
	name, found := strings.CutPrefix(function, apiPackage)
	if !found {
		return ""
	}
	parts := strings.Split(strings.NewReplacer("[...]", "", "(*", "", ")", "", "-fm", "").Replace(name), ".")
	for _, part := range parts {
		// Main is no call of its own: it only leads to Init and Finalize.
		if part == "" || !unicode.IsUpper(rune(part[0])) || part == "Main" {
			return ""
		}
	}
	if slices.Contains([]string{"Window", "Halo", "Mailbox"}, parts[0]) {
		return strings.Join(parts, ".")
	}
	return parts[len(parts)-1]
}
