package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestSampleConfigurationHoldsEveryDefault(t *testing.T) {
	s := newShell(t)
	text, err := os.ReadFile("../../docs/freshet.example.toml")
	if err != nil {
		t.Fatal(err)
	}
	settings := regexp.MustCompile(`(?m)^#([a-z-]+ = )`).ReplaceAllString(string(text), "$1")
	s.write("all.toml", settings)
	defaults, loaded := newApp(io.Discard, io.Discard), newApp(io.Discard, io.Discard)
	if err := loaded.Load(func(name string) string { return map[string]string{"FRESHET_CONFIG": s.dir + "/all.toml"}[name] }); err != nil {
		t.Fatal(err)
	}
	defaults.Settings().VisitAll(func(f *pflag.Flag) {
		if f.Name == "config" {
			return
		}
		wantText(t, "the sample", settings, "\n"+f.Name+" = ")
		if f.Name != "threads" { // which depends on the machine
			wantEqual(t, f.Name, loaded.Settings().Lookup(f.Name).Value.String(), f.Value.String())
		}
	})
}

func TestExamplesInTheHelpAreValid(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Example == "" && !cmd.HasSubCommands() {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, match := range regexp.MustCompile(`(?m)(?:^ +|\| )freshet ([^|#\n]*)`).FindAllStringSubmatch(cmd.Example, -1) {
			found, args, err := newApp(io.Discard, io.Discard).root().Find(strings.Fields(match[1]))
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("freshet %s: %v", match[1], err)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newApp(io.Discard, io.Discard).root())
}

func TestHelpVersionAndCompletion(t *testing.T) {
	s := newShell(t)
	s.env["FRESHET_REDIS"], s.env["FRESHET_KAFKA_PASSWORD"] = "redis://:hunter2@cache", "hunter2"
	if help := s.run("run --help", "Examples:", "--brokers", "--redis-file"); strings.Contains(help, "hunter2") {
		t.Errorf("got a secret in the help:\n%s", help)
	}
	s.run("--version", "freshet version ")
	s.run("completion bash", "__start_freshet")
	s.run("__complete predict --model sv", "svdpp")
}

func TestFlagsGoAnywhere(t *testing.T) {
	s := newShell(t).withRedis()
	s.write("clicks.csv", "user,item\n-5,x\nb,x\nb,y\n")
	servers := " --brokers " + s.env["FRESHET_BROKERS"] + " --topics clicks --redis " + s.env["FRESHET_REDIS"] + " --namespace " + s.env["FRESHET_NAMESPACE"]
	s.run("--json --skip-invalid evaluate clicks.csv"+servers, `"events":3`)
	s.run("--json --model covisit recommend --log clicks.csv"+servers+" -- -5", `"id":"y"`, `"fallback":false`)
	s.run("--json snapshot list"+servers, `"generations"`)
	s.run("snapshot --json list", `"generations"`)
	if help := s.run("evaluate --help") + s.run("--help"); strings.Contains(help, "--brokers") || strings.Contains(help, "--force") {
		t.Errorf("got flags that do nothing in the help:\n%s", help)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	s := newShell(t)
	s.write("clicks.csv", "user,item\na,x\nb,y\n")
	s.write("empty.csv", "")
	s.write("bad.toml", "colour = 'svd'")
	for line, want := range map[string]string{
		"evalute":                                      "Did you mean",
		"snapshot lists":                               "unknown command",
		"evaluate":                                     "usage: freshet evaluate LOG",
		"evaluate absent.csv":                          "absent.csv",
		"evaluate empty.csv":                           "no clicks or ratings",
		"evaluate clicks.csv --colour x":               "freshet evaluate --help",
		"evaluate clicks.csv --model x":                "use one of",
		"evaluate clicks.csv --factors 0":              "--factors is 0",
		"evaluate clicks.csv --epochs 5":               "needs --test",
		"evaluate clicks.csv --plot a.txt":             ".png",
		"evaluate clicks.csv --predictions clicks.csv": "would be overwritten",
		"evaluate clicks.csv --predictions -":          "needs a file",
		"recommend -5 --log clicks.csv":                "after --",
		"demo --once --namespace shop":                 "unknown flag",
		"evaluate clicks.csv --config bad.toml":        `unknown key "colour"`,
		"evaluate clicks.csv --model svdpp":            "needs ratings",
		"replay clicks.csv --model item-knn --dry-run": "--similarity jaccard",
		"replay":                       "--from-kafka",
		"replay clicks.csv --since 1d": "need --from-kafka",
		"replay clicks.csv":            "--redis",
		"recommend a":                  "--redis",
		"recommend --log clicks.csv":   "--session",
		"predict a x --log clicks.csv": "no rating",
		"similar z --log clicks.csv":   `unknown item "z"`,
		"send clicks.csv":              "Kafka at " + s.env["FRESHET_BROKERS"],
		"send clicks.csv --topics a,b": "--topic",
		"run":                          "--redis",
	} {
		s.fail(line, want)
	}
}

func TestDemoShowsAClickChangingAList(t *testing.T) {
	s := newShell(t)
	out := s.run("demo --once", "freshet:top:ada")
	lists := regexp.MustCompile(`(?m)^  1\. (.*)\n(?:  \d\. .*\n){4}`).FindAllStringSubmatch(out, -1)
	if len(lists) != 3 {
		t.Fatalf("got %d lists, want 3:\n%s", len(lists), out)
	}
	wantText(t, "demo", out, "ada clicks "+lists[0][1])
	if strings.Contains(lists[1][0], lists[0][1]) {
		t.Errorf("the item that was clicked is still in the list:\n%s", out)
	}
	wantText(t, "the list after a change of taste", lists[2][0], regexp.MustCompile(`(\([a-z-]+\))\.\n\d+ ms`).FindAllStringSubmatch(out, -1)[1][1])

	s.write("tiny.csv", "user,item\na,x\na,y\nb,x\n")
	s.run("demo tiny.csv --once", "3 events", "b clicks y", "had every item")
}
