// Package settings reads the daemon's settings: flags, then the environment, then the file. Policy is
// never read here. It is not API.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Settings are what the daemon started with.
type Settings struct {
	TemporalAddress, TemporalNamespace, TemporalUI string
	TemporalAuth                                   schemas.TemporalAuth
	JournalURL                                     string
	JournalPatience                                time.Duration
	Concurrency                                    int
	SweepInterval, ForgeInterval                   time.Duration
	SocketPath, SocketGroup                        string
	Stretch, Backoff, Drain                        time.Duration
	DiskReserve, WarmBytes                         int64
	PrivilegeSocket                                string
	ApprovalTimeout, KeepWorkspaces, ShelveAfter   time.Duration
	EngineVersion                                  string
	WebhookListen, ConsoleListen, MetricsListen    string
	LogLevel                                       slog.Level
	LogJSON                                        bool
	// Live has the budgets, which follow the file.
	Live                  *Live
	taskBudget, dayBudget schemas.Budget
}

// StopTime is how long a daemon may take to stop: the drain, and time to record what it then kills.
func (s Settings) StopTime() time.Duration { return max(90*time.Second, s.Drain+time.Minute) }

// setting is one key. Its flag has a dash for the dot, and its variable is MOSAIC_ and the key in capitals.
type setting struct {
	key, fallback, usage string
	read                 func(s *Settings, value string) error
}

var all = []setting{
	{
		"temporal.address",
		"",
		"HOST:PORT of an outside Temporal server, in place of the embedded one",
		func(s *Settings, value string) error {
			if _, port, err := net.SplitHostPort(value); value != "" && (err != nil || strings.Contains(port, "/")) {
				return errors.New("HOST:PORT, such as localhost:7233")
			}
			s.TemporalAddress = value
			return nil
		},
	},
	{"temporal.namespace", "default", "the namespace on an outside server", func(s *Settings, value string) error {
		s.TemporalNamespace = value
		return nil
	}},
	{"temporal.ui", "", "the URL of that server's UI, for links to histories", func(s *Settings, value string) error {
		s.TemporalUI = strings.TrimRight(value, "/")
		return nil
	}},
	{
		"temporal.tls.enabled",
		"false",
		"use TLS with that server, as any of the next five implies",
		func(s *Settings, value string) (err error) {
			s.TemporalAuth.TLS, err = strconv.ParseBool(value)
			if err != nil {
				return errors.New("true or false")
			}
			return nil
		},
	},
	{
		"temporal.tls.ca",
		"",
		"the PEM file of its authority, in place of the system's",
		path(func(s *Settings) *string { return &s.TemporalAuth.Authority }),
	},
	{
		"temporal.tls.cert",
		"",
		"the PEM file of a client certificate",
		path(func(s *Settings) *string { return &s.TemporalAuth.Certificate }),
	},
	{
		"temporal.tls.key",
		"",
		"the PEM file of that certificate's key, if it is in another",
		path(func(s *Settings) *string { return &s.TemporalAuth.Key }),
	},
	{
		"temporal.tls.name",
		"",
		"the name in its certificate, if that is not the one in the address",
		func(s *Settings, value string) error {
			s.TemporalAuth.ServerName = value
			return nil
		},
	},
	{
		"temporal.apikey.file",
		"",
		"the file with an API key, which is read anew for each call",
		path(func(s *Settings) *string { return &s.TemporalAuth.APIKeyFile }),
	},
	{
		"journal.url",
		"",
		"the postgres:// URL of a journal that several hosts share, in place of SQLite",
		func(s *Settings, value string) error {
			s.JournalURL = value
			if value != "" && !strings.HasPrefix(value, "postgres://") && !strings.HasPrefix(value, "postgresql://") {
				return errors.New("a URL such as postgres://mosaic@db.example.com/mosaic")
			}
			if value != "" && s.TemporalAddress == "" {
				return errors.New(
					"set together with temporal.address, since hosts that share a journal share a Temporal server")
			}
			return nil
		},
	},
	{
		"journal.patience",
		"10s",
		"how long that server may be out of reach before this host stops its work",
		duration(2*time.Second, func(s *Settings) *time.Duration { return &s.JournalPatience }),
	},
	{"runs.concurrency", "4", "how many runs work at once", func(s *Settings, value string) (err error) {
		s.Concurrency, err = strconv.Atoi(value)
		if err != nil || s.Concurrency < 1 || s.Concurrency > 500 {
			return errors.New("a number from 1 to 500")
		}
		return nil
	}},
	{
		"runs.stretch",
		"30m",
		"how long a run works before it is checkpointed and queued again",
		duration(time.Second, func(s *Settings) *time.Duration { return &s.Stretch }),
	},
	{
		"runs.backoff",
		"30s",
		"the pause after a check that failed on the network, times the attempts so far",
		duration(0, func(s *Settings) *time.Duration { return &s.Backoff }),
	},
	{
		"runs.drain",
		"5s",
		"how long running commands get to finish when the daemon stops",
		duration(0, func(s *Settings) *time.Duration { return &s.Drain }),
	},
	{
		"budget.task.usd",
		"10",
		"what a task may spend, unless it is given another budget",
		money(func(s *Settings) *float64 { return &s.taskBudget.USD }),
	},
	{
		"budget.task.tokens",
		"50000000",
		"the same in tokens, cached ones included",
		number(func(s *Settings) *int64 { return &s.taskBudget.Tokens }),
	},
	{
		"budget.task.turns",
		"500",
		"the same in answers of the model",
		number(func(s *Settings) *int64 { return &s.taskBudget.Turns }),
	},
	{
		"budget.day.usd",
		"50",
		"what all runs and conversations may spend in a UTC day",
		money(func(s *Settings) *float64 { return &s.dayBudget.USD }),
	},
	{
		"budget.day.tokens",
		"500000000",
		"the same in tokens",
		number(func(s *Settings) *int64 { return &s.dayBudget.Tokens }),
	},
	{
		"budget.day.turns",
		"20000",
		"the same in answers",
		number(func(s *Settings) *int64 { return &s.dayBudget.Turns }),
	},
	{
		"engine.version",
		"",
		"the exact version of Pi, in place of the default; see `mosaic engine list`",
		func(s *Settings, value string) error {
			s.EngineVersion = value
			return nil
		},
	},
	{"disk.reserve", "200M", "runs wait while the data's disk has less free", func(s *Settings, value string) error {
		s.DiskReserve = schemas.Size(strings.ToUpper(value)).Bytes()
		if s.DiskReserve == 0 {
			return errors.New("a size, such as 200M or 2G")
		}
		return nil
	}},
	{"disk.warm", "10G", "the most that warm layers may take", func(s *Settings, value string) error {
		s.WarmBytes = schemas.Size(strings.ToUpper(value)).Bytes()
		if s.WarmBytes == 0 {
			return errors.New("a size, such as 500M or 20G")
		}
		return nil
	}},
	{
		"disk.shelve",
		"24h",
		"free a task's working files after this long unused, until they are needed again; 0s never does",
		duration(0, func(s *Settings) *time.Duration { return &s.ShelveAfter }),
	},
	{
		"disk.keep",
		"0s",
		"free a workspace this long after its task was accepted or canceled; 0s never does",
		duration(0, func(s *Settings) *time.Duration { return &s.KeepWorkspaces }),
	},
	{
		"privilege.socket",
		"/run/mosaic-priv.sock",
		"where the privileged helper listens",
		func(s *Settings, value string) error {
			s.PrivilegeSocket = value
			if !filepath.IsAbs(value) {
				return errors.New("an absolute path")
			}
			return nil
		},
	},
	{
		"privilege.timeout",
		"24h",
		"how long a privileged call waits for its approval",
		duration(time.Second, func(s *Settings) *time.Duration { return &s.ApprovalTimeout }),
	},
	{
		"webhook.listen",
		"",
		"the loopback address at which signed webhooks are taken",
		loopback(1, func(s *Settings) *string { return &s.WebhookListen }),
	},
	{
		"console.listen",
		"127.0.0.1:0",
		"the loopback address of the console; port 0 is any that is free",
		loopback(0, func(s *Settings) *string { return &s.ConsoleListen }),
	},
	{
		"metrics.listen",
		"",
		"the loopback address at which Prometheus metrics are served",
		loopback(1, func(s *Settings) *string { return &s.MetricsListen }),
	},
	{
		"sweep.interval",
		"1m",
		"how often lost workflows are recreated",
		duration(100*time.Millisecond, func(s *Settings) *time.Duration { return &s.SweepInterval }),
	},
	{
		"forge.interval",
		"30s",
		"how often each forge is looked at",
		duration(100*time.Millisecond, func(s *Settings) *time.Duration { return &s.ForgeInterval }),
	},
	{
		"socket.path",
		"",
		"a second socket, outside the data root, for other users",
		path(func(s *Settings) *string { return &s.SocketPath }),
	},
	{"socket.group", "", "the group that may open that socket", func(s *Settings, value string) error {
		s.SocketGroup = value
		if (value == "") != (s.SocketPath == "") {
			return errors.New("set together with socket.path")
		}
		return nil
	}},
	{"log.format", "text", "text, or json for one object a line", func(s *Settings, value string) error {
		s.LogJSON = value == "json"
		if !s.LogJSON && value != "text" {
			return errors.New("text or json")
		}
		return nil
	}},
	{"log.level", "info", "debug, info, warn or error", func(s *Settings, value string) error {
		if s.LogLevel.UnmarshalText([]byte(value)) != nil {
			return errors.New("debug, info, warn or error")
		}
		return nil
	}},
}

func path(field func(*Settings) *string) func(*Settings, string) error {
	return func(s *Settings, value string) error {
		*field(s) = value
		if value != "" && !filepath.IsAbs(value) {
			return errors.New("an absolute path")
		}
		return nil
	}
}

func duration(least time.Duration, field func(*Settings) *time.Duration) func(*Settings, string) error {
	return func(s *Settings, value string) (err error) {
		*field(s), err = time.ParseDuration(value)
		if err != nil || *field(s) < least {
			return fmt.Errorf("a time of at least %s, such as 1m", least)
		}
		return nil
	}
}

func money(field func(*Settings) *float64) func(*Settings, string) error {
	return func(s *Settings, value string) (err error) {
		*field(s), err = strconv.ParseFloat(strings.TrimPrefix(value, "$"), 64)
		if err != nil || !(*field(s) > 0 && *field(s) <= 1e6) {
			return errors.New("an amount in US dollars above 0, such as 2.50")
		}
		return nil
	}
}

func number(field func(*Settings) *int64) func(*Settings, string) error {
	return func(s *Settings, value string) (err error) {
		*field(s), err = strconv.ParseInt(value, 10, 53)
		if err != nil || *field(s) < 1 {
			return errors.New("a whole number above 0, in digits alone")
		}
		return nil
	}
}

// loopback takes port 0, which is any free one, only where the address is then announced.
func loopback(lowestPort uint16, field func(*Settings) *string) func(*Settings, string) error {
	return func(s *Settings, value string) error {
		*field(s) = strings.Replace(value, "localhost:", "127.0.0.1:", 1)
		address, err := netip.ParseAddrPort(*field(s))
		usable := err == nil && address.Addr().IsLoopback() && address.Port() >= lowestPort
		if value != "" && !usable {
			return errors.New("a loopback address with a port, such as 127.0.0.1:7480")
		}
		return nil
	}
}
