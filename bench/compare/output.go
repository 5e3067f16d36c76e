package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// An output is where a run's tables go: the terminal, the plots, and the files of -csv and -page.
type output struct {
	options
	earlier []table // what the file of -csv held, of the suites that have not run since
	tables  []table
}

// openOutput finds a bad file or folder before the run, and not after it.
func (o options) openOutput() (out *output, err error) {
	out = &output{options: o}
	if o.csv != "" {
		if out.earlier, err = readCSV(o.csv); errors.Is(err, fs.ErrNotExist) {
			err = os.MkdirAll(filepath.Dir(o.csv), 0o755)
		}
	}
	return out, errors.Join(err, os.MkdirAll(o.plots, 0o755), out.rewritePage(nil))
}

// add saves after each suite, which keeps its figures if the run is interrupted.
func (out *output) add(t table) error {
	t.print(os.Stdout)
	out.earlier = slices.DeleteFunc(out.earlier, func(old table) bool { return old.name == t.name })
	out.tables = append(out.tables, t)
	all, names := slices.Concat(out.earlier, out.tables), suiteNames()
	slices.SortStableFunc(all, func(a, b table) int { return slices.Index(names, a.name) - slices.Index(names, b.name) })
	var err error
	if out.csv != "" {
		err = os.WriteFile(out.csv, []byte(formatCSV(all)), 0o644)
	}
	return errors.Join(err, writePlots(out.plots, t), out.rewritePage(all))
}

func (out *output) rewritePage(tables []table) error {
	if out.page == "" {
		return nil
	}
	text, err := os.ReadFile(out.page)
	if err != nil {
		return err
	}
	filled, err := fillPage(string(text), tables)
	if err != nil {
		return fmt.Errorf("%s: %w", out.page, err)
	}
	return os.WriteFile(out.page, []byte(filled), 0o644)
}

func readCSV(name string) ([]table, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	tables, err := parseCSV(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return tables, nil
}
