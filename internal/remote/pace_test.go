package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/hosts"
)

// takeAll takes every free turn.
func takeAll(p *pacer) (ends []func(outcome)) {
	for len(p.turns) > 0 {
		end, _ := p.await(nil)
		ends = append(ends, end)
	}
	return ends
}

func TestWindowWidensWithSuccessUntilALoginIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer()
		var widths []int
		for round := range 6 {
			ends := takeAll(p)
			widths = append(widths, len(ends))
			for i, end := range ends {
				if round == 3 && i == 20 {
					end(dropped)
				} else {
					end(authenticated)
				}
				end(unknown)
			}
		}
		assert.Equal(t, []int{8, 8, 16, 32, 8, 8}, widths)
	})
}

func TestSilentHostsDoNotHoldOthersUpForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, begun := newPacer(), time.Now()
		takeAll(p)
		end, _ := p.await(nil)
		end(unknown)
		assert.Equal(t, maxTurn, time.Since(begun))
	})
}

const (
	hungUp        = "kex_exchange_identification: Connection closed by remote host\r\n"
	hungUpByProxy = hungUp + "Connection closed by UNKNOWN port 65535\r\n"
)

func TestOnlyAHangUpBeforeAuthenticationCountsAsDropped(t *testing.T) {
	for said, want := range map[string]bool{
		hungUp:        true,
		hungUpByProxy: true,
		"ssh_exchange_identification: read: Connection reset by peer\n":                       true,
		"ssh_config line 5: Unsupported option\nConnection reset by fd00::1 port 22\r\n":      true,
		hungUp + "Connection closed by 10.77.0.2 port 22\r\n" + hungUpByProxy:                 true,
		"me@jump: Permission denied (publickey).\r\n" + hungUpByProxy:                         false,
		"Permission denied, please try again.\r\nConnection closed by 10.0.0.1 port 22\r\n":   false,
		"ssh: Could not resolve hostname jump: Name or service not known\r\n" + hungUpByProxy: false,
		"channel 0: open failed: connect failed: Connection refused\r\n" + hungUpByProxy:      false,
		"Host key verification failed.\r\n":                                                   false,
		"Connection to a closed by remote host.\r\n":                                          false,
		"": false,
	} {
		assert.Equal(t, want, wasDropped(said), said)
	}
}

func FuzzRefusedLoginNeverCountsAsDropped(f *testing.F) {
	f.Add(hungUpByProxy)
	f.Fuzz(func(t *testing.T, said string) {
		assert.False(t, wasDropped(said+"\nme@a: Permission denied (password).\n"+said))
	})
}

func TestOnlyDroppedLoginsAreTriedAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a shell")
	}
	for first, want := range map[string]int{
		"exit 255":                             2,
		"exit 1":                               1,
		"echo Welcome; exit 255":               1,
		"echo Permission denied >&2; exit 255": 1,
	} {
		log := filepath.Join(t.TempDir(), "log")
		login := fmt.Sprintf(`if [ -e %[1]q ]; then echo >>%[1]q; printf %[2]q; exit; fi; echo >%[1]q; printf %[3]q >&2; %[4]s`, log, Ready, hungUp, first)
		s := Start(Login([]string{"sh", "-c", login}, 0), hosts.Host{Name: "a"})
		<-s.handshakeDone
		_ = s.Close()
		report := s.Wait(true)
		logins, err := os.ReadFile(log)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Count(string(logins), "\n"), first)
		assert.Equal(t, want == 2, s.Started(), report)
	}
}

func TestSessionThatIsClosedWhileItAwaitsItsTurnStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shell := Login([]string{"false"}, 0)
		takeAll(shell.pacer)
		s := Start(shell, hosts.Host{Name: "a"})
		synctest.Wait()
		require.NoError(t, s.Close())
		s.Wait(false)
		assert.Zero(t, s.logins)
	})
}
