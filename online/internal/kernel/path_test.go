package kernel_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/freshet/online/internal/kernel"
)

func TestGODEBUGLimitsThePath(t *testing.T) {
	if os.Getenv("FRESHET_PRINT_PATH") != "" {
		fmt.Println("path", kernel.Active())
		return
	}
	for setting, limit := range map[string]kernel.Path{"cpu.avx512f=off": kernel.AVX2, "cpu.avx2=off": kernel.Portable} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "FRESHET_PRINT_PATH=1", "GODEBUG="+os.Getenv("GODEBUG")+","+setting)
		got, err := child.Output()
		if want := fmt.Sprintln("path", min(limit, kernel.Active())); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("GODEBUG=%s printed %q (error %v), want %q", setting, got, err, want)
		}
	}
}
