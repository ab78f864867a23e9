// Package settings reads the daemon's settings: flags, then the environment, then the file. Policy is
// never read here. It is not API.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// Settings are the daemon's.
type Settings struct {
	TemporalAddress, TemporalNamespace, TemporalUI string
	Concurrency                                    int
	SweepInterval                                  time.Duration
	SocketPath, SocketGroup                        string
	LogLevel                                       slog.Level
}

// setting is one key. Its flag has a dash for the dot, and its variable is MOSAIC_ and the key in capitals.
type setting struct {
	key, fallback, usage string
	read                 func(s *Settings, value string) error
}

var all = []setting{
	{"temporal.address", "", "HOST:PORT of an outside Temporal server, in place of the embedded one", func(s *Settings, value string) error {
		if _, port, err := net.SplitHostPort(value); value != "" && (err != nil || strings.Contains(port, "/")) {
			return errors.New("HOST:PORT, such as localhost:7233")
		}
		s.TemporalAddress = value
		return nil
	}},
	{"temporal.namespace", "default", "the namespace on an outside server", func(s *Settings, value string) error {
		s.TemporalNamespace = value
		return nil
	}},
	{"temporal.ui", "", "the URL of that server's UI, for links to histories", func(s *Settings, value string) error {
		s.TemporalUI = strings.TrimRight(value, "/")
		return nil
	}},
	{"runs.concurrency", "4", "how many runs work at once", func(s *Settings, value string) (err error) {
		if s.Concurrency, err = strconv.Atoi(value); err != nil || s.Concurrency < 1 || s.Concurrency > 500 {
			return errors.New("a number from 1 to 500")
		}
		return nil
	}},
	{"sweep.interval", "1m", "how often lost workflows are recreated", func(s *Settings, value string) (err error) {
		if s.SweepInterval, err = time.ParseDuration(value); err != nil || s.SweepInterval < 100*time.Millisecond {
			return errors.New("a time of at least 100ms, such as 1m")
		}
		return nil
	}},
	{"socket.path", "", "a second socket, outside the data root, for other users", func(s *Settings, value string) error {
		if s.SocketPath = value; value != "" && !filepath.IsAbs(value) {
			return errors.New("an absolute path")
		}
		return nil
	}},
	{"socket.group", "", "the group that may open that socket", func(s *Settings, value string) error {
		if s.SocketGroup = value; (value == "") != (s.SocketPath == "") {
			return errors.New("set together with socket.path")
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

func flagOf(key string) string { return strings.ReplaceAll(key, ".", "-") }

// Flags declares a flag for each setting.
func Flags(flags *pflag.FlagSet) {
	for _, s := range all {
		flags.String(flagOf(s.key), s.fallback, s.usage)
	}
}

// Load reads the settings. The file need not exist, and flags must have been declared by [Flags].
func Load(file string, flags *pflag.FlagSet) (settings Settings, err error) {
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return settings, err
	}
	v := viper.New()
	v.SetConfigType("yaml")
	v.SetEnvPrefix("mosaic")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	v.AutomaticEnv()
	var root yaml.Node
	if err := yaml.Unmarshal(content, &root); err != nil {
		return settings, fmt.Errorf("%s is not valid YAML: %w; correct it, or remove it to get the defaults", file, err)
	}
	lines := map[string]int{}
	for _, document := range root.Content {
		if err := index(document, "", lines); err != nil {
			return settings, fmt.Errorf("%s:%w", file, err)
		}
	}
	if err := v.ReadConfig(bytes.NewReader(content)); err != nil {
		return settings, fmt.Errorf("%s: %w", file, err)
	}
	for _, s := range all {
		flag := flags.Lookup(flagOf(s.key))
		if err := v.BindPFlag(s.key, flag); err != nil {
			return settings, err
		}
		if wanted := s.read(&settings, v.GetString(s.key)); wanted != nil {
			source, variable := fmt.Sprintf("%s:%d", file, max(1, lines[s.key])), "MOSAIC_"+strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
			if flag.Changed {
				source = "--" + flag.Name
			} else if os.Getenv(variable) != "" {
				source = variable
			}
			return settings, fmt.Errorf("%s: %s is %q, and must be %w", source, s.key, v.GetString(s.key), wanted)
		}
	}
	return settings, nil
}

// index notes the line of each key, and refuses any that is no setting: viper would ignore it.
func index(node *yaml.Node, key string, lines map[string]int) error {
	var keys []string
	for _, s := range all {
		keys = append(keys, s.key)
	}
	isSetting := slices.Contains(keys, key)
	isSection := key == "" || slices.ContainsFunc(keys, func(k string) bool { return strings.HasPrefix(k, key+".") })
	switch {
	case !isSetting && !isSection:
		return fmt.Errorf("%d: unknown setting %q; the settings are %s", lines[key], key, strings.Join(keys, ", "))
	case isSetting && node.Kind != yaml.ScalarNode:
		return fmt.Errorf("%d: %s takes one value", lines[key], key)
	case isSection && node.Kind != yaml.MappingNode && node.Tag != "!!null":
		return fmt.Errorf("%d: expected `key: value` lines here; the settings are %s", node.Line, strings.Join(keys, ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		inner := strings.TrimPrefix(key+"."+strings.ToLower(pair[0].Value), ".")
		lines[inner] = pair[0].Line
		if err := index(pair[1], inner, lines); err != nil {
			return err
		}
	}
	return nil
}
