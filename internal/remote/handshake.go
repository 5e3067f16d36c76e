package remote

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/gorun-mpi/gorun/internal/cache"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// The arguments with which start.sh runs gorun.
const (
	HostFlag   = "-internal-host"   // write Ready, and serve the link
	VerifyFlag = "-internal-verify" // succeed if Verify does, for the next argument
)

const (
	marker = "gorun-start: "
	// Ready is the last that a host writes before the link begins.
	Ready = marker + "ready\n"
)

var errCannotCopy = errors.New("gorun cannot be copied there")

var describeSelf = sync.OnceValues(func() (cache.File, error) {
	path, err := proc.Executable()
	if err != nil {
		return cache.File{}, err
	}
	return cache.Describe(path)
})

// Verify reports whether this executable has the digest.
func Verify(digest string) bool {
	self, err := describeSelf()
	return err == nil && self.Digest == digest
}

// introduce writes the line that start.sh reads first.
func introduce(to io.Writer, fileLimit string) error {
	self, err := describeSelf()
	if err != nil {
		return fmt.Errorf("%w: %w", errCannotCopy, err)
	}
	path, _ := os.Executable()
	if strings.Contains(path, "\n") {
		path = ""
	}
	_, _ = fmt.Fprintln(to, self.Digest, self.Size, cmp.Or(fileLimit, "-"), path) // a failure shows in reading, after the shell's last output
	return nil
}

// handshake is gorun's side of the rest of start.sh. What is not meant for it goes to loginOutput.
func handshake(from *bufio.Reader, to, loginOutput io.Writer) error {
	for {
		request, err := awaitRequest(from, loginOutput)
		if err != nil || request == "ready" {
			return err
		}
		if system := platform(strings.TrimPrefix(request, "send ")); system != runtime.GOOS+"/"+runtime.GOARCH {
			return fmt.Errorf("%w: the host's architecture is %s, and this gorun is built for %s/%s; start the job from a host of that kind",
				errCannotCopy, system, runtime.GOOS, runtime.GOARCH)
		}
		if err := sendSelf(to); err != nil {
			return err
		}
	}
}

// awaitRequest returns what follows the next marker. A banner may lack its last
// newline, so the marker need not start a line.
func awaitRequest(from *bufio.Reader, loginOutput io.Writer) (string, error) {
	var line []byte
	for {
		c, err := from.ReadByte()
		if err != nil {
			_, _ = loginOutput.Write(line)
			return "", err
		}
		if line = append(line, c); c != '\n' {
			if len(line) > 2*maxOutput {
				line = line[maxOutput:]
			}
			continue
		}
		if at := strings.LastIndex(string(line), marker); at >= 0 {
			return strings.TrimSpace(string(line[at+len(marker):])), nil
		}
		_, _ = loginOutput.Write(line)
		line = line[:0]
	}
}

var goNames = strings.NewReplacer(" ", "/", "x86_64", "amd64", "aarch64", "arm64", "loongarch64", "loong64")

// platform turns the output of uname -sm into Go's terms.
func platform(uname string) string { return goNames.Replace(strings.ToLower(uname)) }

func sendSelf(to io.Writer) error {
	path, _ := proc.Executable() // describeSelf has found it
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%w: %w", errCannotCopy, err)
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
