package allow

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestListPermitsWhatItNamesBeforeACaretAndNothingAfter(t *testing.T) {
	for _, c := range []struct{ list, ip, rdma string }{
		{"", "abc", "abc"},
		{"a,b", "ab", "ab"},
		{"^a,b", "c", "c"},
		{"^a,^b", "c", "c"},
		{"a,b,^b", "a", "a"},
		{"ip:a", "a", "abc"},
		{"ip:^a,ip:b,rdma:a", "c", "a"},
		{"rdma:^a,a,b", "ab", "b"},
		{"^a,ip:b", "c", "bc"},
	} {
		for scope, want := range map[Scope]string{IP: c.ip, RDMA: c.rdma} {
			list, got := Parse(strings.FieldsFunc(c.list, func(r rune) bool { return r == ',' }), scope), ""
			for _, name := range []string{"a", "b", "c"} {
				if list.PermitsName(name) {
					got += name
				}
			}
			assert.Equal(t, want, got, "%s of %s", scope, c.list)
		}
	}
}

func FuzzEachEntryAllowsOrExcludes(f *testing.F) {
	f.Add("a,ip:^b,rdma:c,^d,,^")
	f.Fuzz(func(t *testing.T, text string) {
		entries := strings.Split(text, ",")
		assert.Len(t, Parse(entries, Unscoped).Names(), len(entries))
		list := Parse(entries, IP)
		for _, name := range list.Except {
			assert.False(t, list.PermitsName(name))
			assert.Contains(t, list.String(), name)
		}
	})
}
