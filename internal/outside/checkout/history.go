package checkout

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

const (
	// recentCommits is how much history a workspace gets: enough to read, without a large repository's whole past.
	recentCommits = 200
	// furthestCommits is how far it is extended to reach the nearest tags and the remote's branches.
	furthestCommits = 5000
)

// history is the part of a repository that a bundle holds.
type history struct {
	checkout Checkout
	commit   string
	// parents has the commits whose parents come too, and tips those that are wanted for their own sake.
	parents map[string][]string
	tips    []string
	// refs has the object of each tag and remote branch.
	refs map[string]string
	// remoteHead is the ref that origin/HEAD names.
	remoteHead string
	// distantTag is the nearest tag, if that is out of reach.
	distantTag string
}

// historyOf chooses what goes with a commit. It has no stash and no local branch.
func (src Sources) historyOf(ctx context.Context, commit string, partial bool) (*history, error) {
	h := &history{checkout: src.Checkout, commit: commit, tips: []string{commit}, refs: map[string]string{}}
	// A partial clone gives as much as it has whole.
	for count := recentCommits - 1; ; count /= 4 {
		recent, err := h.walk(ctx, fmt.Sprint("--max-count=", count), commit)
		if err != nil {
			return nil, err
		}
		h.parents = recent
		if !partial || count == 0 {
			break
		}
		if _, missing, err := src.objects(ctx, h.commits()); err == nil && missing == 0 {
			break
		}
	}
	if err := h.addRemote(ctx); err != nil {
		return nil, err
	}
	return h, h.addTags(ctx)
}

// walk returns the parents of the commits that rev-list selects.
func (h *history) walk(ctx context.Context, selection ...string) (map[string][]string, error) {
	listed, err := h.checkout.text(ctx, slices.Concat([]string{"rev-list", "--parents"}, selection, []string{"--"})...)
	parents := map[string][]string{}
	for line := range strings.Lines(listed) {
		family := strings.Fields(line)
		parents[family[0]] = family[1:]
	}
	return parents, err
}

// edge returns the parents of some commits that are not among them.
func edge(parents map[string][]string) (outside []string) {
	for _, some := range parents {
		for _, parent := range some {
			if _, inside := parents[parent]; !inside {
				outside = append(outside, parent)
			}
		}
	}
	slices.Sort(outside)
	return slices.Compact(outside)
}

func (h *history) commits() []string {
	all := slices.Concat(h.tips, slices.Collect(maps.Keys(h.parents)), edge(h.parents))
	slices.Sort(all)
	return slices.Compact(all)
}

// connect adds all that lies between the commit and another, so that git counts and compares the two as it
// does in the checkout. It reports whether they are near enough for that.
func (h *history) connect(ctx context.Context, other string) (bool, error) {
	if other == h.commit {
		return true, nil
	}
	most := fmt.Sprint("--max-count=", furthestCommits+1)
	between, err := h.walk(ctx, most, h.commit+"..."+other)
	if err != nil || len(between) > furthestCommits {
		return false, err
	}
	maps.Copy(h.parents, between)
	// Each shared commit at the edge must be seen to be an ancestor of both, so their own paths come too.
	shared := edge(between)
	if len(shared) < 2 {
		return true, nil
	}
	// Git fails if they have no common ancestor.
	floor, _ := h.checkout.text(ctx, append([]string{"merge-base", "--octopus"}, shared...)...)
	if floor != "" {
		paths, err := h.walk(ctx, append(shared, most, "^"+floor)...)
		maps.Copy(h.parents, paths)
		return true, err
	}
	return true, nil
}

// addRemote adds the default branch of origin. A repository that was not cloned has no origin/HEAD to name that.
func (h *history) addRemote(ctx context.Context) error {
	const origin = "refs/remotes/origin/"
	const format = "--format=%(objectname) %(refname) %(symref)"
	listed, err := h.checkout.text(ctx, "for-each-ref", format, origin+"HEAD", origin+"main", origin+"master")
	if err != nil {
		return err
	}
	for line := range strings.Lines(listed) {
		words := strings.Fields(line)
		tip := words[0]
		name := words[len(words)-1]
		if len(words) == 3 && strings.HasPrefix(name, "refs/remotes/") {
			h.remoteHead = name
		}
		if _, known := h.refs[name]; known || !strings.HasPrefix(name, "refs/remotes/") {
			continue
		}
		h.refs[name] = tip
		h.tips = append(h.tips, tip)
		if _, err := h.connect(ctx, tip); err != nil {
			return err
		}
	}
	return nil
}

// describing has the ways in which builds ask `git describe` for a version.
var describing = [][]string{{}, {"--tags"}, {"--tags", "--match=*[0-9]*"}, {"--tags", "--match=v[0-9]*"}}

// addTags reaches back to the nearest tags, and adds every tag of a commit that is then included.
func (h *history) addTags(ctx context.Context) error {
	listed, _ := h.checkout.text(ctx, "show-ref", "--tags", "--dereference") // it fails if there is none
	objects, targets := map[string]string{}, map[string]string{}
	for line := range strings.Lines(listed) {
		object, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, peeled := strings.CutSuffix(name, "^{}")
		targets[name] = object
		if !peeled {
			objects[name] = object
		}
	}
	if len(objects) == 0 {
		return nil
	}
	connected := map[string]bool{}
	for _, how := range describing {
		args := slices.Concat([]string{"describe", "--abbrev=0"}, how, []string{h.commit})
		nearest, _ := h.checkout.text(ctx, args...) // git fails if there is no such tag
		target := targets["refs/tags/"+nearest]
		if target == "" || connected[target] {
			continue
		}
		connected[target] = true
		near, err := h.connect(ctx, target)
		if err != nil {
			return err
		}
		if !near {
			h.distantTag = nearest
		}
	}
	included := h.commits()
	for name, target := range targets {
		if _, found := slices.BinarySearch(included, target); found {
			h.refs[name] = objects[name]
		}
	}
	return nil
}

// cuts lists the commits whose parents are left out, or are missing from a shallow clone.
func (h *history) cuts(ctx context.Context) ([]string, error) {
	file, err := h.checkout.gitPath(ctx, "shallow")
	if err != nil {
		return nil, err
	}
	shallow, _ := os.ReadFile(file) // a whole clone has none
	return slices.DeleteFunc(h.commits(), func(commit string) bool {
		parents, inside := h.parents[commit]
		return inside && (len(parents) > 0 || !strings.Contains(string(shallow), commit))
	}), nil
}

// objects lists all that some commits and tags consist of, in lines for pack-objects, and counts what is missing.
func (src Sources) objects(
	ctx context.Context,
	roots []string,
	options ...string,
) (present []string, missing int, err error) {
	args := append([]string{"rev-list", "--objects", "--no-walk", "--missing=print", "--stdin"}, options...)
	listed, err := src.output(ctx, invocation{args: args, stdin: ended(roots, "\n")})
	for line := range strings.Lines(listed) {
		if strings.HasPrefix(line, "?") {
			missing++
		} else {
			present = append(present, strings.TrimSuffix(line, "\n"))
		}
	}
	return present, missing, err
}

func (h *history) objects(ctx context.Context) (present []string, missing int, err error) {
	return h.checkout.Sources().objects(ctx, slices.Concat(h.commits(), slices.Sorted(maps.Values(h.refs))))
}

// writeBundle writes the bundle. git bundle cannot cut history without naming prerequisites, so the header is ours.
func (h *history) writeBundle(ctx context.Context, w io.Writer, objects []string) error {
	header := "# v2 git bundle\n"
	if len(h.commit) == 64 {
		header = "# v3 git bundle\n@object-format=sha256\n"
	}
	header += h.commit + " HEAD\n"
	for _, name := range slices.Sorted(maps.Keys(h.refs)) {
		header += h.refs[name] + " " + name + "\n"
	}
	if _, err := io.WriteString(w, header+"\n"); err != nil {
		return err
	}
	return h.checkout.run(ctx, invocation{
		// Deltas name their bases, and give no offsets. A new commit then leaves most stored chunks of the pack as they were.
		args:   []string{"pack-objects", "--quiet", "--stdout"},
		stdin:  ended(objects, "\n"),
		stdout: w,
		// A search for deltas would hold several large files in memory at once.
		settings: []string{"core.bigFileThreshold=32m"},
	})
}
