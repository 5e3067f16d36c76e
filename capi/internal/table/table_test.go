package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARowStandsForBothForms(t *testing.T) {
	all, err := parseFunctions("part buf:data count\n@ anytime\nTry $part +>extra:count ranks:rank[count] ~comm\n")
	require.NoError(t, err)
	require.Len(t, all, 1)
	assert.True(t, all[0].Anytime)
	var declared []string
	for _, form := range all[0].Forms(Standard) {
		declared = append(declared, form.Prototype(form.Symbol()))
	}
	assert.Equal(t, []string{
		"int MPI_Try(const void *buf, int count, const int *ranks, MPI_Comm *comm)",
		"int MPI_Try_c(const void *buf, MPI_Count count, MPI_Count *extra, const int *ranks, MPI_Comm *comm)",
	}, declared)
}

func TestAWordThatMeansNothingIsRefused(t *testing.T) {
	for _, text := range []string{"Try a:nothing", "Try $nothing", "Try a[nothing]", "Try =nothing", "Try a:", "@ nothing\nTry"} {
		_, err := parseFunctions(text)
		assert.ErrorContains(t, err, "means nothing", text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("part buf:data count\n@ anytime\nTry $part +>extra:count ranks:rank[count] ~comm =int ...\n")
	f.Add("@ comm\nCOMM_NULL 0x100 0x4000000\nOTHER (1) - int *\n")
	f.Fuzz(func(t *testing.T, text string) {
		functions, _ := parseFunctions(text)
		for _, function := range functions {
			for _, form := range function.Forms(MPICH) {
				assert.Contains(t, form.Prototype(form.Symbol()), function.Name)
			}
		}
		constants, _ := parseConstants(text)
		for _, c := range constants {
			assert.NotEmpty(t, c.Family)
		}
	})
}
