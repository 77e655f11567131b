package logfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// input is one file of a log.
type input struct {
	path    string
	size    int64
	regular bool
}

const stdinPath = "-"

func (in input) name() string {
	if in.path == stdinPath {
		return "standard input"
	}
	return in.path
}

func findInputs(paths []string) (inputs []input, err error) {
	if len(paths) == 0 {
		return nil, errors.New(`no log given; name a file, a folder, or "-" for standard input`)
	}
	for _, path := range paths {
		before := len(inputs)
		if path == stdinPath {
			inputs = append(inputs, input{path: path})
		} else if inputs, err = appendInputs(inputs, path); err != nil {
			return nil, err
		}
		if len(inputs) == before {
			return nil, fmt.Errorf("%s: the folder holds no log files", path)
		}
	}
	return inputs, nil
}

// companion matches what exports and archives leave beside the data.
var companion = regexp.MustCompile(`(?i)^([._~]|(readme|licen[cs]e)(\.|$)|thumbs\.db$|desktop\.ini$)|\.(md|crc|md5|sha\d*)$`)

// appendInputs adds a file, or the files in and under a folder.
func appendInputs(inputs []input, path string) ([]input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return append(inputs, input{path, info.Size(), info.Mode().IsRegular()}), nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(padNumbers(a.Name()), padNumbers(b.Name())) })
	for _, entry := range entries {
		if companion.MatchString(entry.Name()) {
			continue
		}
		if inputs, err = appendInputs(inputs, filepath.Join(path, entry.Name())); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

var digitRun = regexp.MustCompile(`\d+`)

// padNumbers makes part-2 sort before part-10.
func padNumbers(name string) string {
	return digitRun.ReplaceAllStringFunc(name, func(digits string) string { return fmt.Sprintf("%020s", digits) })
}
