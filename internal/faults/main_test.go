//go:build linux

package faults_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9/logging"
)

var binDir string

func TestMain(m *testing.M) {
	logging.Disable()
	// The tests mostly wait, so more of them run at once than there are cores, unless -parallel says otherwise.
	check(flag.Set("test.parallel", "6"))
	binDir = must(os.MkdirTemp("", "freshet-faults"))
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binDir, "freshet")
	if out, err := exec.Command("go", "build", "-o", path, "example.com/freshet/cmd/freshet").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build freshet: %w\n%s", err, out)
	}
	return path, nil
})

// form picks a size for the short or the long form.
func form(short, long int) int {
	if os.Getenv("FRESHET_FAULTS") == "long" {
		return long
	}
	return short
}

func seed() uint64 {
	if text := os.Getenv("FRESHET_FAULTS_SEED"); text != "" {
		return must(strconv.ParseUint(text, 10, 64))
	}
	return 1
}

// must and check panic if a step that is not under test fails.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
