package caller

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// mappingOf returns the file that an address of this process is mapped from, and the offset in that. It does not ask
// dladdr, whose lock is held by a thread that waits in a library's constructor.
func mappingOf(address uint64) (path string, offset uint64) {
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, end uint64
		var rights string
		_, err := fmt.Sscanf(line, "%x-%x %s %x", &start, &end, &rights, &offset)
		if at := strings.IndexByte(line, '/'); err == nil && at >= 0 && start <= address && address < end {
			return strings.TrimSuffix(line[at:], "\n"), offset + address - start
		}
	}
	return "", 0
}

// A module is a program or a library, with its debug information.
type module struct {
	segments []*elf.Prog
	debug    *dwarf.Data
}

// openModule maps the debug information, which may take gigabytes, and of which a report needs little. It returns nil if there is none.
func openModule(path string) *module {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	object, err := elf.NewFile(file)
	if err != nil || object.Section(".debug_line") == nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	whole, _ := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	section := func(name string) []byte {
		s := object.Section(".debug_" + name)
		switch {
		case s == nil:
			return nil
		case s.Flags&elf.SHF_COMPRESSED == 0 && s.Offset+s.Size <= uint64(len(whole)):
			return whole[s.Offset:][:s.Size]
		}
		data, _ := s.Data()
		return data
	}
	debug, err := dwarf.New(section("abbrev"), nil, nil, section("info"), section("line"), nil, section("ranges"), section("str"))
	if err != nil {
		return nil
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		_ = debug.AddSection(".debug_"+name, section(name)) // it cannot fail
	}
	return &module{object.Progs, debug}
}

// find returns the place of the instruction at an offset in the file.
func (m *module) find(offset uint64) place {
	for _, s := range m.segments {
		if s.Type == elf.PT_LOAD && offset-s.Off < s.Filesz {
			return m.findAddress(offset - s.Off + s.Vaddr)
		}
	}
	return place{}
}

func (m *module) findAddress(pc uint64) place {
	unit, err := m.debug.Reader().SeekPC(pc)
	if err != nil {
		return place{}
	}
	lines, _ := m.debug.LineReader(unit)
	// The reader's own SeekPC takes the sequences to be in order, which a C compiler's are not.
	previous := dwarf.LineEntry{EndSequence: true}
	for next := previous; lines != nil && lines.Next(&next) == nil; previous = next {
		if !previous.EndSequence && previous.File != nil && previous.Address <= pc && pc < next.Address {
			return place{previous.File.Name, previous.Line}
		}
	}
	return place{}
}
