package workspace

import (
	"context"
	"maps"
	"path"
	"strconv"
)

const indexPath = gitDir + "/index"

// knowledge is what a walk needs in order to tell which files git ignores.
type knowledge struct {
	// root has the rules that come from the user's clone.
	root position
	// tracked has the paths that no rule applies to, with their folders: those of the base, and the
	// ignored ones that the agent has put in its index.
	tracked map[string]bool
	// index is the digest of the agent's index when that was last read.
	index string
}

func (k knowledge) tracks(path string) bool { return k.tracked[path] }

func (sn *Snapshots) known() (knowledge, error) {
	if k := sn.recall(nil).known; k.tracked != nil {
		return k, nil
	}
	b, err := sn.loadBase()
	if err != nil {
		return knowledge{}, err
	}
	k := knowledge{root: b.root(), tracked: map[string]bool{}}
	err = sn.store.walk("", b.Snapshot, func(path string, n node) error {
		k.tracked[path] = true
		if path == indexPath {
			k.index = n.Digest
		}
		return nil
	})
	if err != nil {
		return knowledge{}, err
	}
	return sn.recall(func(m *memory) { m.known = k }).known, nil
}

// learnForced looks for files that the last scan took to be ignored and that are in the agent's index, as after
// `git add -f`. They belong to the result, so a snapshot must store them. It reports whether it found any.
func (sn *Snapshots) learnForced(ctx context.Context, k knowledge) (found bool, err error) {
	scanned := sn.recall(nil).index
	agents := scanned.find(indexPath).digest
	if agents == k.index || agents == "" || scanned.unstored == 0 {
		return false, nil
	}
	b, err := sn.loadBase()
	if err != nil {
		return false, err
	}
	const list = `[ "$sha256" = false ] || export GIT_DEFAULT_HASH=sha256
		git init -q --template= /tmp/reader
		cp .git/sharedindex.* /tmp/reader/.git 2>/dev/null || :
		GIT_INDEX_FILE=$PWD/.git/index git -C /tmp/reader ls-files -z || :`
	listed, err := sn.git(ctx, gitRun{script: list, vars: vars{"sha256": strconv.FormatBool(len(b.Commit) == 64)}})
	if err != nil {
		return false, err
	}
	for _, name := range fields(listed) {
		if k.tracked[name] || b.Local[name] != "" || !scanned.find(name).leftOut {
			continue
		}
		if !found {
			k.tracked = maps.Clone(k.tracked) // a search may be reading it
			found = true
		}
		for ; name != "."; name = path.Dir(name) {
			k.tracked[name] = true
		}
	}
	k.index = agents
	if m := sn.recall(func(m *memory) { m.known = k }); found {
		m.watcher.GiveUp()
	}
	return found, nil
}
