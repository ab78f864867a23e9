//go:build upgrade

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUpgradeGoesOnWithTheOldEngineUntilSetupAndThenWithTheNew(t *testing.T) {
	t.Parallel()
	r := released(t, greeter, obedient)
	shared, err := os.UserCacheDir()
	check(t, err)
	cache := filepath.Join(r.Dir, "cache")
	check(t, os.MkdirAll(filepath.Join(cache, "mosaic"), 0o755))
	r.Env = append(r.Env, "XDG_CACHE_HOME="+cache)
	install := func(version string) {
		found, _ := filepath.Glob(filepath.Join(shared, "mosaic", "pi-"+version+"-*"))
		for _, dir := range found {
			check(t, os.Symlink(dir, filepath.Join(cache, "mosaic", filepath.Base(dir))))
		}
	}
	install("0.84.4")
	check(t, r.Init(r.model.URL).Err())
	task := string(r.run(0, "the first words").ID)
	r.killRelease()

	r.install(bin)
	r.exits(0, words("doctor"), "Pi 0.84.4", "`mosaic setup` installs 1.11.0")
	r.ok("task revise", task, "the second words")
	r.wait(0, task)
	omits(t, r.ok("record list adapter-capability"), "pi-1.11.0")

	install("1.11.0")
	r.exits(0, words("setup"), "Pi 1.11.0 is installed")
	r.ok("task revise", task, "the third words")
	r.wait(0, task)
	mentions(t, r.ok("record list adapter-capability"), "pi-0.84.4", "pi-1.11.0")
	mentions(t, string(r.latestRequest().Body), "the first words", "the second words", "the third words")
}
