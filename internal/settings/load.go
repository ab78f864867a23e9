package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/internal/yamlfile"
)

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
	v.SetEnvPrefix("mosaic")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	v.AutomaticEnv()
	root, fault := yamlfile.Parse(content)
	if fault != nil {
		return settings, fmt.Errorf("%s:%d: %s; correct it, or remove the file to get the defaults", file, fault.Line, fault.Problem)
	}
	typed := entries{values: map[string]any{}, lines: map[string]int{}}
	if root != nil {
		if err := typed.add(root, ""); err != nil {
			return settings, fmt.Errorf("%s:%w", file, err)
		}
	}
	if err := v.MergeConfigMap(typed.values); err != nil {
		return settings, fmt.Errorf("%s: %w", file, err)
	}
	for _, s := range all {
		flag := flags.Lookup(flagOf(s.key))
		if err := v.BindPFlag(s.key, flag); err != nil {
			return settings, err
		}
		if wanted := s.read(&settings, v.GetString(s.key)); wanted != nil {
			source, variable := fmt.Sprintf("%s:%d", file, max(1, typed.lines[s.key])), "MOSAIC_"+strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
			if flag.Changed {
				source = "--" + flag.Name
			} else if os.Getenv(variable) != "" {
				source = variable
			}
			if s.key == "journal.url" { // it may hold a password
				return settings, fmt.Errorf("%s: %s must be %w", source, s.key, wanted)
			}
			return settings, fmt.Errorf("%s: %s is %q, and must be %w", source, s.key, v.GetString(s.key), wanted)
		}
	}
	return settings, nil
}

// entries are a file's values as they were typed, so that 1.10 and 007 stay what they look like, with each key's line.
type entries struct {
	values map[string]any
	lines  map[string]int
}

// add refuses a key that is no setting, or is given twice: viper would ignore it.
func (e entries) add(node *yaml.Node, key string) error {
	var keys []string
	for _, s := range all {
		keys = append(keys, s.key)
	}
	isSetting := slices.Contains(keys, key)
	isSection := key == "" || slices.ContainsFunc(keys, func(k string) bool { return strings.HasPrefix(k, key+".") })
	switch {
	case !isSetting && !isSection:
		return fmt.Errorf("%d: unknown setting %q; the settings are %s", e.lines[key], key, strings.Join(keys, ", "))
	case isSetting && node.Kind != yaml.ScalarNode:
		return fmt.Errorf("%d: %s takes one value", e.lines[key], key)
	case isSection && node.Kind != yaml.MappingNode && node.Tag != "!!null":
		return fmt.Errorf("%d: expected `key: value` lines here; the settings are %s", node.Line, strings.Join(keys, ", "))
	case isSetting && e.values[key] != nil:
		return fmt.Errorf("%d: %s is given twice; keep one", e.lines[key], key)
	case isSetting && node.Tag != "!!null":
		e.values[key] = node.Value
	}
	for pair := range slices.Chunk(node.Content, 2) {
		inner := strings.TrimPrefix(key+"."+strings.ToLower(pair[0].Value), ".")
		e.lines[inner] = pair[0].Line
		if err := e.add(pair[1], inner); err != nil {
			return err
		}
	}
	return nil
}
