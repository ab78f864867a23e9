//go:build upgrade

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUpgradeQueuesNoBacklogItemAgain(t *testing.T) {
	t.Parallel()
	r := released(t, greeter, obedient)
	check(t, r.Init(r.model.URL).Err())
	save := func(text string) {
		check(t, os.WriteFile(filepath.Join(r.Checkout, "BACKLOG.md"), []byte(text), 0o644))
	}
	const backlog = "## API\n- [ ] Add tests\n  - routes\n- Docs\n  - [ ] Spell\n## CLI\n- [x] Add tests\n- [ ] Add tests\n"
	save(backlog)
	r.exits(0, words("backlog import BACKLOG.md"), "3 of them new")
	r.ok("daemon stop")

	r.upgrade()
	r.exits(0, words("backlog import BACKLOG.md"), "0 of them new")
	save("## Web\n- [ ] Add tests\n  - pages\n" + backlog)
	r.exits(0, words("backlog import BACKLOG.md"), "1 of them new", "pages")
	r.exits(0, words("backlog import BACKLOG.md"), "0 of them new")
}
