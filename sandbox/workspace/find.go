package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/mosaic-agents/mosaic/sandbox/workspace/internal/nofollow"
)

const (
	defaultLimit = 1000
	maxBraces    = 6 // each group of alternatives multiplies the cost of a match
)

// Query selects files, and other entries that are not directories. It passes over .git and over
// what git ignores, unless Path itself leads there or it is tracked.
type Query struct {
	Path string // a directory to search, or one file
	// Glob may be empty. Without a slash it matches base names at any depth; with one, paths
	// relative to Path or to the root.
	Glob    string
	Limit   int                    // the most results; 1000 if not positive
	Allowed func(path string) bool // asked about each path before it is named; nil allows all
}

// Found lists paths from the root, in the order of a walk by name. More says that Limit cut it short.
type Found struct {
	Paths   []string
	More    bool
	Skipped Skips
}

// Find returns the paths that a query selects.
func (p Paths) Find(ctx context.Context, query Query) (found Found, err error) {
	defer p.redact(&err)
	err = p.each(ctx, query, &found.Skipped, func(_ nofollow.Dir, _, path string) error {
		found.More = len(found.Paths) == query.limit()
		if found.More {
			return fs.SkipAll
		}
		found.Paths = append(found.Paths, path)
		return nil
	})
	return found, err
}

func (q Query) limit() int {
	if q.Limit <= 0 {
		return defaultLimit
	}
	return q.Limit
}

func (q Query) allows(path string) bool { return q.Allowed == nil || q.Allowed(path) }

func (q Query) selects(file string) bool {
	switch {
	case q.Glob == "":
	case !strings.Contains(q.Glob, "/"):
		if !matchesGlob(q.Glob, path.Base(file)) {
			return false
		}
	case !matchesGlob(q.Glob, file) && !matchesGlob(q.Glob, strings.TrimPrefix(file, q.Path+"/")):
		return false
	}
	return q.allows(file)
}

var plainBrackets = strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// matchesGlob also takes the glob's brackets and braces as they stand, since names such as [id].tsx are common.
// The glob is in NFC.
func matchesGlob(glob, name string) bool {
	name = norm.NFC.String(name)
	if glob == name || doublestar.MatchUnvalidated(glob, name) {
		return true
	}
	return strings.ContainsAny(name, "[{") && doublestar.MatchUnvalidated(plainBrackets.Replace(glob), name)
}

type walker struct {
	ctx     context.Context
	query   Query
	tracked map[string]bool
	// unruled means that nothing is ignored.
	unruled bool
	skipped *Skips
	visit   func(dir nofollow.Dir, name, path string) error
}

// each visits what query selects, until visit returns fs.SkipAll.
func (p Paths) each(
	ctx context.Context,
	query Query,
	skipped *Skips,
	visit func(dir nofollow.Dir, name, path string) error,
) error {
	if !doublestar.ValidatePattern(query.Glob) || strings.Count(query.Glob, "{") > maxBraces {
		return fmt.Errorf(
			"%w: the glob %q has an unclosed bracket or brace, or more than %d braces",
			ErrPattern, query.Glob, maxBraces)
	}
	names, err := split(query.Path)
	if err != nil {
		return at(query.Path, err)
	}
	query.Path = strings.Join(names, "/")
	query.Glob = norm.NFC.String(strings.TrimPrefix(query.Glob, "./"))
	k := walker{ctx: ctx, query: query, visit: visit, skipped: skipped, unruled: p.foreign != ""}
	var known knowledge
	if !k.unruled {
		if known, err = p.snapshots.known(); err != nil {
			return err
		}
		k.tracked = known.tracked
	}
	root, err := nofollow.Open(p.Files())
	if err != nil {
		return at("", err)
	}
	defer root.Close()
	if err := k.approach(root, known.root, names); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

// approach goes down to the query's path, gathering the rules on the way.
func (k *walker) approach(dir nofollow.Dir, here position, names []string) error {
	here = here.withRules(dir, false)
	if len(names) == 0 {
		return k.walk(dir, here)
	}
	stat, err := dir.Stat(names[0])
	if err == nil && len(names) == 1 && !nofollow.IsDir(stat) {
		if !k.query.selects(k.query.Path) {
			return nil
		}
		return k.visit(dir, names[0], k.query.Path)
	}
	sub, err := dir.Dir(names[0])
	if err != nil {
		return at(k.query.Path, err)
	}
	defer sub.Close()
	below := here.enter(names[0], false)
	if here.ignores(names[0], true) {
		below.rules = nil // Whoever asks for an ignored directory wants what is in it.
	}
	return k.approach(sub, below, names[1:])
}

// skip notes a path that is passed over, if the query could have found anything there.
func (k *walker) skip(why SkipReason, path string, isDir bool) {
	if isDir && k.query.allows(path) {
		k.skipped.add(why, path+"/")
	} else if !isDir && k.query.selects(path) {
		k.skipped.add(why, path)
	}
}

func (k *walker) walk(dir nofollow.Dir, here position) error {
	names, err := dir.Names()
	if err != nil {
		k.skip(Unreadable, here.path, true)
	}
	for _, name := range names {
		if err := k.ctx.Err(); err != nil {
			return err
		}
		if err := k.step(dir, here, name); err != nil {
			return err
		}
	}
	return nil
}

// step visits one name, or walks what is below it.
func (k *walker) step(dir nofollow.Dir, here position, name string) error {
	stat, err := dir.Stat(name)
	path := join(here.path, name)
	isDir := nofollow.IsDir(stat)
	ignored := here.ignored || here.ignores(name, isDir)
	switch {
	case name == gitDir:
	case err != nil:
		k.skip(Unreadable, path, false)
	case ignored && !k.tracked[path] && !k.unruled:
		k.skip(Ignored, path, isDir)
	case isDir:
		return k.walkBelow(dir, here, name, ignored)
	case k.query.selects(path):
		return k.visit(dir, name, path)
	}
	return nil
}

func (k *walker) walkBelow(dir nofollow.Dir, here position, name string, ignored bool) error {
	if here.depth < MaxDepth {
		if sub, err := dir.Dir(name); err == nil {
			defer sub.Close()
			return k.walk(sub, here.enter(name, ignored).withRules(sub, false))
		}
	}
	k.skip(Unreadable, join(here.path, name), true)
	return nil
}
