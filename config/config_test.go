package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/freshet/config"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type variables = map[string]string

func load(env variables, args ...string) (*config.Config, error) {
	c := config.New()
	if err := c.Settings().Parse(args); err != nil {
		return c, err
	}
	if err := c.Load(func(name string) string { return env[name] }); err != nil {
		return c, err
	}
	return c, c.Validate(config.General, config.Model, config.Events, config.Kafka, config.Redis)
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	path := file(t, `
factors = 8
list-size = 5
namespace = "file"
brokers = ["file:1", "file:2"]
topics = ["file"]
field = ["user=a,b", "item=c"]
weight = ["file=1"]
expire-after = "90d"
catalog-only = true
variety = 0.25
epochs = 3
`)
	c, err := load(
		variables{"FRESHET_CONFIG": path, "FRESHET_FACTORS": "16", "FRESHET_LIST_SIZE": "6", "FRESHET_TOPICS": "a,b", "FRESHET_NAMESPACE": ""},
		"--factors=24", "--weight=flag=2")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{
		c.Model.Factors, c.Decoding.Weights, c.ListSize, c.Kafka.Topics, c.Redis.Namespace, c.Kafka.Brokers,
		c.Decoding.Fields, c.Model.ExpireAfter, c.Model.CatalogOnly, c.Model.Variety, c.Epochs, c.Model.Model,
	}
	want := []any{
		24, []string{"flag=2"}, 6, []string{"a", "b"}, "file", []string{"file:1", "file:2"},
		[]string{"user=a,b", "item=c"}, 90 * 24 * time.Hour, true, 0.25, 3, "blend",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range []struct {
		file string
		env  variables
		want string
	}{
		{file: "factor = 8", want: `unknown key "factor"`},
		{file: "[kafka]\nbrokers = 'a:1'", want: `unknown key "kafka"`},
		{file: "[redis]\nurl = 'a'", want: "key redis: use a value"},
		{file: "factors = 'many'", want: "key factors"},
		{file: "factors = [1]", want: "not a list"},
		{file: "\nmodel: svd", want: ":2:6: not valid TOML"},
		{file: "expire-after = 90", want: "a number and a unit"},
		{file: "list-size = 0", want: "--list-size is 0"},
		{env: variables{"FRESHET_THREADS": "x"}, want: "FRESHET_THREADS"},
		{env: variables{"FRESHET_EPOCHS": "-1"}, want: "use auto"},
		{env: variables{"FRESHET_LOG_FORMAT": "xml"}, want: "--log-format"},
	} {
		if _, err := load(c.env, "--config", file(t, c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %v: got %v, want an error with %q", c.file, c.env, err, c.want)
		}
	}
}

func TestSecretsComeFromFiles(t *testing.T) {
	env := variables{"FRESHET_REDIS_FILE": file(t, "redis://:from-file@cache:6379\n")}
	for want, args := range map[string][]string{
		"redis://:from-file@cache:6379": {"--config", file(t, `redis = "redis://weaker"`)},
		"redis://stronger":              {"--redis", "redis://stronger"},
	} {
		if c, err := load(env, args...); err != nil || c.Redis.URL != want {
			t.Errorf("got %q, %v; want %q", c.Redis.URL, err, want)
		}
	}
}

func TestSecretsStayOutOfErrorsAndHelp(t *testing.T) {
	const secret = "hunter2"
	for _, env := range []variables{
		{"FRESHET_REDIS": "http://:" + secret + "@cache"},
		{"FRESHET_REDIS": "redis://:" + secret + "%zz@cache"},
		{"FRESHET_KAFKA_PASSWORD": secret, "FRESHET_KAFKA_SASL": "other"},
		{"FRESHET_KAFKA_PASSWORD_FILE": secret},
		{"FRESHET_CONFIG": file(t, "kafka-password = "+secret)},
		{"FRESHET_CONFIG": file(t, "kafka-passwd = '"+secret+"'")},
	} {
		c, err := load(env)
		if err == nil || strings.Contains(err.Error()+c.Settings().FlagUsages(), secret) {
			t.Errorf("%v: got %v, want an error, and no secret in it or in the help", env, err)
		}
	}
}

func TestTimes(t *testing.T) {
	day := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"2027-01-02": day, "2027-01-02 10:00:00": day.Add(10 * time.Hour), "2027-01-02T10:00:00+02:00": day.Add(8 * time.Hour),
		"7d": time.Now().Add(-7 * 24 * time.Hour),
	} {
		var got config.Time
		if err := got.Set(text); err != nil || got.Sub(want).Abs() > time.Minute {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	if err := new(config.Time).Set("03-04-2021"); err == nil {
		t.Error("a date whose day and month are in doubt: got no error")
	}
}
