package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/freshet/online/models"
)

// Group is a heading under which settings are listed. A command takes whole groups.
type Group string

// The groups of a new Config.
const (
	General Group = "General"
	Model   Group = "Model"
	Events  Group = "Events"
	Files   Group = "Log files"
	Passes  Group = "Training"
	Kafka   Group = "Kafka"
	Redis   Group = "Redis"
)

// Flags returns the flags of a group. Defining a flag in it makes a new setting,
// with a variable and a key; a group that does not exist is made.
func (c *Config) Flags(group Group) *pflag.FlagSet {
	if c.groups[group] == nil {
		c.groups[group] = pflag.NewFlagSet(string(group), pflag.ContinueOnError)
		c.groups[group].SortFlags = false
	}
	return c.groups[group]
}

// Settings returns every setting's flag.
func (c *Config) Settings() *pflag.FlagSet {
	all := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	for _, group := range slices.Sorted(maps.Keys(c.groups)) {
		all.AddFlagSet(c.groups[group])
	}
	return all
}

const (
	fileSuffix       = "-file"
	secretAnnotation = "secret"
)

// Secret defines a setting that may hold a secret, and with it NAME-file, which reads it from a file.
func (c *Config) Secret(group Group, value *string, name, usage string) {
	f := c.Flags(group)
	f.StringVar(value, name, *value, usage)
	f.Lookup(name).Annotations = map[string][]string{secretAnnotation: nil}
	f.String(name+fileSuffix, "", "read --"+name+" from this `FILE`, which keeps it out of the process list")
}

func (c *Config) bindModel() {
	f, o := c.Flags(Model), &c.Model
	f.StringVar(&o.Model, "model", o.Model, "the model's `NAME`: "+strings.Join(models.Names(), ", "))
	f.StringVar(&c.Items, "items", c.Items, "catalogue `FILE` (JSON Lines, or CSV with a header): titles, tags, availability")
	f.IntVar(&c.ListSize, "list-size", c.ListSize, "`N` items in a stored list")
	f.IntVar(&o.Threads, "threads", o.Threads, "learn on `N` threads; with 1 the same events always give the same model")
	f.Lookup("threads").DefValue = "one for each CPU"
	f.IntVar(&o.Factors, "factors", o.Factors, "`N` numbers in each learned vector")
	f.Uint64Var(&o.Seed, "seed", o.Seed, "`NUMBER` that decides first vectors and random draws")
	f.StringVar(&o.Similarity, "similarity", o.Similarity, "the neighbourhood models' `MEASURE`: pearson, cosine or jaccard")
	f.BoolVar(&o.Textbook, "textbook", o.Textbook, "use the bare formulas: no shrinkage, neighbour limit, baseline residuals or clipping")
	f.Float64Var(&o.Variety, "variety", o.Variety, "`SHARE` of accuracy, from 0 to 1, to trade for items that differ from each other")
	f.BoolVar(&o.CatalogOnly, "catalog-only", o.CatalogOnly, "list only items that are in the catalogue")
	f.Var((*Duration)(&o.MaxItemAge), "max-item-age", "list no item published longer ago than this, such as 36h or 7d")
	f.Var((*Duration)(&o.ExpireAfter), "expire-after", "delete users, and items outside the catalogue, that are idle for this long, such as 90d")

	c.Flags(Passes).Var((*epochs)(&c.Epochs), "epochs", "`N` passes over the log: 1 is the online pass alone, auto stops when a validation slice stops improving")
}

func (c *Config) bindInput() {
	f, o := c.Flags(Events), &c.Decoding
	f.StringArrayVar(&o.Fields, "field", o.Fields, "where a field is found, as `NAME=PATH[,PATH]`: JSON paths or columns, the first that is not empty")
	f.StringArrayVar(&o.Weights, "weight", o.Weights, "add an event type or change its weight, as `TYPE=W`; 0 ignores the type")
	f.StringArrayVar(&o.Renames, "rename-type", o.Renames, "read one type as another, as `OLD=NEW`")
	f.StringArrayVar(&o.DefaultTypes, "default-type", o.DefaultTypes, "the type of events that have none, as `[SOURCE=]TYPE` for a topic, a file or all")
	f.StringArrayVar(&o.Exclude, "exclude", o.Exclude, "the `TYPES` that take an item off its user's list: all, none or a list")
	f.StringVar(&o.RatingScale, "rating-scale", o.RatingScale, "reject ratings outside `LO,HI`")
	f.StringVar(&o.TimeFormat, "time-format", o.TimeFormat, "`FORMAT` of times: a strftime pattern, unix, unix-ms, unix-us, unix-ns or excel")

	f = c.Flags(Files)
	f.BoolVar(&c.Files.SkipInvalid, "skip-invalid", c.Files.SkipInvalid, "count bad rows and go on, instead of stopping at the first")
	f.BoolVar(&c.Files.KeepOrder, "keep-order", c.Files.KeepOrder, "take events as they are written, without sorting them by time")
}

func (c *Config) bindServers() {
	f, o := c.Flags(Kafka), &c.Kafka
	f.StringSliceVar(&o.Brokers, "brokers", o.Brokers, "Kafka's `ADDRESSES`, as host:port separated by commas")
	f.StringSliceVar(&o.Topics, "topics", o.Topics, "the `TOPICS` that hold events, separated by commas")
	f.Var((*Duration)(&o.Timeout), "kafka-timeout", "how long a broker may stay silent before a request fails")
	f.BoolVar(&o.TLS, "kafka-tls", o.TLS, "connect with TLS")
	f.StringVar(&o.CAFile, "kafka-ca", o.CAFile, "PEM `FILE` of the authorities to trust instead of the system's")
	f.StringVar(&o.CertFile, "kafka-cert", o.CertFile, "PEM `FILE` of a client certificate, for mutual TLS")
	f.StringVar(&o.KeyFile, "kafka-key", o.KeyFile, "PEM `FILE` of that certificate's key")
	f.StringVar(&o.SASL, "kafka-sasl", o.SASL, "SASL `MECHANISM`: plain, scram-sha-256 or scram-sha-512")
	f.StringVar(&o.User, "kafka-user", o.User, "SASL user `NAME`")
	c.Secret(Kafka, &o.Password, "kafka-password", "SASL `PASSWORD`")

	c.Secret(Redis, &c.Redis.URL, "redis", "Redis's `URL`: redis://[user:password@]host:port[/db], or rediss:// for TLS")
	c.Flags(Redis).StringVar(&c.Redis.Namespace, "namespace", c.Redis.Namespace, "`NAME` that starts every Redis key, the consumer group and internal topics")
}

func (c *Config) bindGeneral() {
	f := c.Flags(General)
	f.StringVar(&c.file, fileFlag, "", "TOML `FILE` of settings; flags beat FRESHET_* variables, which beat the file")
	f.StringVar(&c.LogLevel, "log-level", c.LogLevel, "the least `LEVEL` that is logged: debug, info, warn or error")
	f.StringVar(&c.LogFormat, "log-format", c.LogFormat, "`FORMAT` of logs: text or json")
}
