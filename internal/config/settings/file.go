package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
)

// file is the settings file as it was read. The zero value stands for none.
type file struct{ path, content string }

var (
	meantAsSettings = lazy.Regexp(`(?i)^\.?(config|settings|mosaicd?)(\.(ya?ml|json|toml|ini|conf|txt))*$`)
	yamlName        = lazy.Regexp(`(?i)^[^.#].*\.ya?ml$`)
)

// readFile reads the file at usual, or the same with .yml. A file beside it that was meant as the settings, and
// would be passed over, is an error.
func readFile(usual string) (file, error) {
	dir, name := filepath.Split(usual)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file{}, err
	}
	var found string
	var others []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir() && entry.Name() != name:
		case found == "" && (entry.Name() == name || entry.Name() == strings.TrimSuffix(name, ".yaml")+".yml"):
			found = path
		case meantAsSettings().MatchString(entry.Name()) && !isProgram(path):
			return file{}, passedOver(path, usual)
		case yamlName().MatchString(entry.Name()):
			others = append(others, path)
		}
	}
	if found != "" {
		content, err := smallfile.Read(found, smallfile.Usual)
		return file{found, string(content)}, err
	}
	for _, path := range others {
		if holdsSettings(path) {
			return file{}, passedOver(path, usual)
		}
	}
	return file{}, nil
}

func passedOver(path, usual string) error {
	return fmt.Errorf("%s is not read; put its settings into %s, as YAML, and remove it", path, usual)
}

// isProgram tells Mosaic's own programs, which may be installed in the same folder, from settings.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 != 0 && filepath.Ext(path) == ""
}

func holdsSettings(path string) bool {
	content, _ := smallfile.Read(path, smallfile.Usual) // one that cannot be read holds none
	typed, err := file{path, string(content)}.entries()
	return err == nil && len(typed.values) > 0
}
