// Package config gathers the other packages' options into one set of settings.
//
// Each setting is a flag. One that is not given comes from its FRESHET_ variable,
// then from the file named by --config, then from its package's defaults.
package config

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
	"example.com/freshet/online/eval"
	"example.com/freshet/snapshot"
)

// MaxListSize bounds the length of a list.
const MaxListSize = 1000

// Config holds every setting that several commands share.
type Config struct {
	Model    online.Options
	Decoding consumer.Options
	Files    logfile.Options
	Kafka    kafka.Options
	Redis    snapshot.Options

	// ListSize is the number of items in a stored list.
	ListSize int
	// Items is the path of a catalogue file, or empty.
	Items string
	// Epochs counts the passes over a log, the online one included. 0 leaves it to the model.
	Epochs int
	// LogLevel is a level of zap, and LogFormat is text or json.
	LogLevel, LogFormat string

	file   string
	groups map[Group]*pflag.FlagSet
}

// New returns the default settings, bound to their flags.
func New() *Config {
	c := &Config{
		Model: online.DefaultOptions(), Decoding: consumer.DefaultOptions(), Files: logfile.DefaultOptions(),
		Kafka: kafka.DefaultOptions(), Redis: snapshot.DefaultOptions(),
		ListSize: eval.DefaultOptions().ListSize, LogLevel: "info", LogFormat: "text",
		groups: map[Group]*pflag.FlagSet{},
	}
	c.bindModel()
	c.bindInput()
	c.bindServers()
	c.bindGeneral()
	return c
}

// Validate names each setting of the groups that cannot work.
func (c *Config) Validate(groups ...Group) error {
	checks := map[Group]func() error{
		General: c.validateGeneral, Model: c.validateModel, Events: c.Decoding.Validate,
		Kafka: c.Kafka.Validate, Redis: c.Redis.Validate,
	}
	var errs []error
	for _, group := range groups {
		if check, ok := checks[group]; ok {
			errs = append(errs, check())
		}
	}
	return errors.Join(errs...)
}

func (c *Config) validateModel() error {
	if c.ListSize < 1 || c.ListSize > MaxListSize {
		return fmt.Errorf("--list-size is %d; use 1 to %d", c.ListSize, MaxListSize)
	}
	return c.Model.Validate()
}

func (c *Config) validateGeneral() error {
	if _, err := zapcore.ParseLevel(c.LogLevel); err != nil {
		return fmt.Errorf("--log-level is %q; use debug, info, warn or error", c.LogLevel)
	}
	if c.LogFormat != "text" && c.LogFormat != "json" {
		return fmt.Errorf("--log-format is %q; use text or json", c.LogFormat)
	}
	return nil
}
