package checkout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Rounds finds which of Mosaic's results a commit's history holds.
type Rounds struct{ Checkout }

// Rounds returns the checkout's.
func (c Checkout) Rounds() Rounds { return Rounds{c} }

// round is a result as it stands in the user's history. The trailers that name it outlast a rebase or a squash:
//
//	Mosaic-Result: TREE [as TREE]
//	Mosaic-Task: ID
//
// The second tree is that of the commit, where the user's filters or untracked files made it another.
type round struct {
	commit  string
	parents []string
	// owner is the last trailer, and result the git tree that was checked.
	owner, result string
	// intact means that the commit still has the tree which Mosaic gave it.
	intact bool
}

const taskTrailer = "Mosaic-Task: "

// TaskOwner is the Owner of a task's Change.
func TaskOwner(task schemas.ID) string { return taskTrailer + string(task) }

var trailers = lazy.Regexp(`(?m)^` +
	`(?:\s*Mosaic-Result: ([0-9a-f]{40}|[0-9a-f]{64})(?: as ([0-9a-f]+))?\r?\n)?` +
	`\s*(Mosaic-(?:Task|Workspace|Uncommitted): \S+)\s*$`)

func trailersOf(owner, result, tree string) string {
	if tree != result {
		result += " as " + tree
	}
	return "Mosaic-Result: " + result + "\n" + owner + "\n"
}

// partOf is the trailer of a commit that is only a step towards an owner's result.
func partOf(owner string) string {
	_, id, _ := strings.Cut(owner, ": ") // every owner is a trailer
	return "Mosaic-Part-Of: " + id + "\n"
}

var trailerLike = lazy.Regexp(`(?m)^([^\S\n]*Mosaic-[A-Za-z-]+:)`)

// withoutTrailers quotes the lines of a message that would pass for Mosaic's own, and so for another task's landing.
func withoutTrailers(message string) string { return trailerLike().ReplaceAllString(message, "> $1") }

// list finds those in the commits that rev-list selects, newest first.
func (rs Rounds) list(ctx context.Context, in invocation) (found []round, err error) {
	in.args = slices.Concat([]string{
		"rev-list", "--no-commit-header", "--format=%x00%H %T %P%n%B", "--fixed-strings", "--grep=Mosaic-",
	}, in.args, []string{"--"})
	listed, err := rs.output(ctx, in)
	for _, commit := range fields(listed) {
		header, message, _ := strings.Cut(commit, "\n")
		ids := strings.Fields(header)
		// A squash of several keeps their order, oldest first.
		for _, match := range slices.Backward(trailers().FindAllStringSubmatch(message, -1)) {
			r := round{commit: ids[0], parents: ids[2:], owner: match[3], result: match[1]}
			if r.result == "" {
				r.result = ids[1]
			}
			r.intact = ids[1] == match[2] || match[2] == "" && ids[1] == r.result
			found = append(found, r)
		}
	}
	return found, err
}

const (
	// landedCommits is how far back a commit's history is searched for results, and maxLanded how many are named.
	landedCommits = 2000
	maxLanded     = 256
)

var taskID = lazy.Regexp(`^[0-9a-z][0-9a-z._-]{0,63}$`)

// landed lists, for each task, its latest result that a commit's history has taken in.
func (rs Rounds) landed(ctx context.Context, commit string) (all []schemas.Landed, err error) {
	arrivals, err := rs.arrivals(ctx, commit)
	for _, arrival := range arrivals {
		all = append(all, arrival.Landed)
	}
	return all, err
}

// Arrival is a result that was merged, with the commit that brought it.
type Arrival struct {
	schemas.Landed
	Commit string
}

// arrivals lists the latest of each task in the commits that rev-list selects, newest first.
func (rs Rounds) arrivals(ctx context.Context, selection ...string) (all []Arrival, err error) {
	args := slices.Concat([]string{"rev-list", fmt.Sprint("--max-count=", landedCommits)}, selection, []string{"--"})
	recent, err := rs.words(ctx, args...)
	if err != nil || len(recent) == 0 {
		return nil, err
	}
	rounds, err := rs.list(ctx, invocation{
		args:  []string{"--no-walk=unsorted", "--stdin"},
		stdin: ended(recent, "\n"),
	})
	seen := map[string]bool{}
	for _, r := range rounds {
		task, isTask := strings.CutPrefix(r.owner, taskTrailer)
		if isTask && taskID().MatchString(task) && !seen[task] && len(all) < maxLanded {
			seen[task] = true
			landed := schemas.Landed{TaskID: schemas.ID(task), GitTree: schemas.GitObject(r.result)}
			all = append(all, Arrival{Landed: landed, Commit: r.commit})
		}
	}
	return all, err
}

// ArrivedSince lists the results that a commit has taken in and another has not, newest first.
func (rs Rounds) ArrivedSince(ctx context.Context, other schemas.GitObject, commit string) ([]Arrival, error) {
	if other == "" || string(other) == commit {
		return nil, nil
	}
	return rs.arrivals(ctx, "--ignore-missing", commit, "^"+string(other))
}

// Arrived finds the latest result of each of some tasks that a commit has, with or without its trailers.
func (rs Rounds) Arrived(ctx context.Context, commit string, tasks []schemas.ID) (map[schemas.ID]Arrival, error) {
	named, err := rs.arrivals(ctx, commit)
	if err != nil {
		return nil, err
	}
	found := map[schemas.ID]Arrival{}
	for _, arrival := range named {
		found[arrival.TaskID] = arrival
	}
	branched, err := rs.branchedRounds(ctx, commit)
	for _, task := range tasks {
		if r := rs.retoldAmong(ctx, branched, TaskOwner(task), commit, string(found[task].GitTree)); r.commit != "" {
			landed := schemas.Landed{TaskID: task, GitTree: schemas.GitObject(r.result)}
			found[task] = Arrival{Landed: landed, Commit: commit}
		}
	}
	return found, err
}

// anyRef has all the refs to search for a result.
var anyRef = []string{"HEAD", "--branches", "--remotes"}

// usersRefs has those that are the user's own, and not Mosaic's branches. Named lists the ones that the user named.
func usersRefs(named []string) []string {
	local := []string{"HEAD", "--exclude=mosaic[/-]*"}
	remote := []string{"--branches", "--exclude=*/mosaic[/-]*"}
	for _, name := range named {
		local = append(local, "--exclude="+name)
		remote = append(remote, "--exclude=*/"+name)
	}
	return slices.Concat(local, remote, []string{"--remotes"})
}

// of finds an owner's rounds that some refs have and base, which may be "", does not.
func (rs Rounds) of(ctx context.Context, owner, base string, refs []string) ([]round, error) {
	args := append([]string{"--ignore-missing", "--topo-order"}, refs...)
	if base != "" {
		args = append(args, "^"+base)
	}
	rounds, err := rs.list(ctx, invocation{args: args})
	return slices.DeleteFunc(rounds, func(r round) bool { return r.owner != owner }), err
}
