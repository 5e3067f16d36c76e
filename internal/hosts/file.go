package hosts

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf16"
)

const maxFile = 16 << 20

// ReadFile reads a hostfile. An error names the file, and the line if there is one.
func ReadFile(path string) ([]Entry, error) {
	data, err := Load(path)
	if err != nil {
		return nil, err
	}
	return parseFile(path, data)
}

// Load returns the bytes of a hostfile or a rankfile.
func Load(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s: the file may have %d MiB at most", path, maxFile>>20)
	}
	return data, nil
}

var comment = lazyPattern(`#.*|//.*|/\*(?s:.*?)\*/`)

// Lines yields the lines that hold more than comments, with their numbers, however the file was saved.
func Lines(data []byte) iter.Seq2[int, string] {
	text := comment().ReplaceAllStringFunc(Decode(data), func(c string) string {
		return " " + strings.Repeat("\n", strings.Count(c, "\n"))
	})
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(text, "\n") {
			if line = strings.TrimSpace(line); line != "" && !yield(i+1, line) {
				return
			}
		}
	}
}

func parseFile(path string, data []byte) (list []Entry, err error) {
	last := 0
	for number, line := range Lines(data) {
		if list, err = appendLine(list, line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		last = number
	}
	switch {
	case len(list) == 0:
		return nil, fmt.Errorf("%s: it names no host; write one a line, as name or name slots=N", path)
	case Slots(list) == 0:
		return nil, fmt.Errorf("%s:%d: %w, up to this last line; give one slots=1 or more", path, last, errNoSlots)
	}
	return list, nil
}

// plain undoes what editors and web pages add: other line ends, byte order
// marks (joined files have several), invisible spaces, and the end mark of DOS.
var plain = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ", "\x1a", "")

// Decode reads UTF-8, or UTF-16 of either order. A hostfile starts with ASCII,
// so without a mark the place of the zero byte tells the order.
func Decode(data []byte) string {
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0:
		order = binary.BigEndian
	}
	if order == nil {
		return plain.Replace(string(data))
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return plain.Replace(string(utf16.Decode(units)))
}
