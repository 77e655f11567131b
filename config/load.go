package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"
)

const fileFlag = "config"

// Variable returns the name of a setting's environment variable.
func Variable(setting string) string {
	return "FRESHET_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// source says how strongly a setting was given.
type source int

const (
	fromDefault source = iota
	fromFile
	fromVariable
	fromFlag
)

// Load fills the settings that no flag has set, from the variables and then
// from the file. Call it after the flags are parsed. An empty variable counts as unset.
func (c *Config) Load(getenv func(string) string) error {
	settings, sources := c.Settings(), map[string]source{}
	var errs []error
	settings.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			sources[f.Name] = fromFlag
		} else if text := getenv(Variable(f.Name)); text != "" {
			sources[f.Name] = fromVariable
			if err := f.Value.Set(text); err != nil {
				errs = append(errs, fmt.Errorf("%s is %q: %w", Variable(f.Name), text, plain(err)))
			}
		}
	})
	if c.file != "" {
		errs = append(errs, c.loadFile(settings, sources))
	}
	settings.VisitAll(func(f *pflag.Flag) {
		if _, secret := f.Annotations[secretAnnotation]; secret {
			errs = append(errs, loadSecret(f, settings.Lookup(f.Name+fileSuffix), sources))
		}
	})
	return errors.Join(errs...)
}

// plain drops the name of the Go function that failed to read a number.
func plain(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

func (c *Config) loadFile(settings *pflag.FlagSet, sources map[string]source) error {
	data, err := os.ReadFile(c.file)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	var values map[string]any
	if err := toml.Unmarshal(data, &values); err != nil {
		// The parser's own words may quote the line, and that may hold a secret.
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			return fmt.Errorf(`%s:%d:%d: not valid TOML; write each setting once, as key = "value"`, c.file, line, column)
		}
		return fmt.Errorf("%s: %w", c.file, err)
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch f := settings.Lookup(key); {
		case f == nil || key == fileFlag:
			errs = append(errs, fmt.Errorf("%s: unknown key %q; keys are the flags' names without the dashes in front, such as list-size, in no section", c.file, key))
		case sources[key] == fromDefault:
			sources[key] = fromFile
			if err := setFromFile(f, values[key]); err != nil {
				errs = append(errs, fmt.Errorf("%s: key %s: %w", c.file, key, plain(err)))
			}
		}
	}
	return errors.Join(errs...)
}

func setFromFile(f *pflag.Flag, value any) error {
	switch value := value.(type) {
	case map[string]any:
		return errors.New("use a value, not a table")
	case time.Time:
		return f.Value.Set(value.Format(time.RFC3339Nano))
	case []any:
		list, ok := f.Value.(pflag.SliceValue)
		if !ok {
			return errors.New("use one value, not a list")
		}
		texts := make([]string, len(value))
		for i, element := range value {
			texts[i] = fmt.Sprint(element)
		}
		return list.Replace(texts)
	}
	return f.Value.Set(fmt.Sprint(value))
}

// loadSecret reads a secret from its file, unless the secret itself was given more strongly.
func loadSecret(secret, file *pflag.Flag, sources map[string]source) error {
	path := file.Value.String()
	if path == "" || sources[secret.Name] > sources[file.Name] {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		// The path is left out, in case the secret was given in its place.
		return fmt.Errorf("--%s: %w", file.Name, plain(err))
	}
	return secret.Value.Set(strings.TrimRight(string(data), "\r\n"))
}
