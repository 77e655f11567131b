package kernel_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The generator hands out registers silently, and a processor with AVX-512 runs
// these mistakes without complaint, so look for them in the text.
func TestAssemblyKeepsToItsRegisters(t *testing.T) {
	frame := regexp.MustCompile(`^TEXT .*\$[1-9]`)
	avx512Only := regexp.MustCompile(`\b(Z\d+|K[0-7]|[XY](1[6-9]|[23]\d))\b|\.BCST`)
	files, err := filepath.Glob("*_amd64.s")
	if err != nil || len(files) == 0 {
		t.Fatalf("got %v (error %v), want some assembly files", files, err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		inAVX2 := false
		for line := range strings.Lines(string(text)) {
			if strings.Contains(line, "·active") {
				inAVX2 = strings.Contains(line, "$0x01")
			}
			if frame.MatchString(line) {
				t.Errorf("%s: %q has a frame, so it cannot jump to the portable path", file, line)
			}
			if inAVX2 && avx512Only.MatchString(line) {
				t.Errorf("%s: %q on the AVX2 path needs AVX-512", file, line)
			}
		}
	}
}
