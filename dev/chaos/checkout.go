package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// checkout is the owner's repository, with the files that each commit of its branch should have.
type checkout struct {
	rig   *harness.Rig
	first schemas.GitObject

	// mu is held while the branch moves.
	mu    sync.Mutex
	head  schemas.GitObject
	trees map[schemas.GitObject]witness.Tree
}

func newCheckout(rig *harness.Rig, files witness.Tree) (*checkout, error) {
	c := &checkout{rig: rig}
	head, err := c.git("git rev-parse HEAD")
	c.first = schemas.GitObject(head)
	c.head = c.first
	c.trees = map[schemas.GitObject]witness.Tree{c.head: files}
	return c, err
}

func (c *checkout) git(script string) (string, error) {
	result := c.rig.Shell(script)
	return strings.TrimSpace(result.Stdout), result.Err()
}

// treeAt returns nil for a commit that the branch never had.
func (c *checkout) treeAt(commit schemas.GitObject) witness.Tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trees[commit]
}

// advance requires that move adds one commit with exactly these changes, and leaves the checkout clean.
func (c *checkout) advance(changes witness.Changes, move func()) (schemas.GitObject, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	move()
	added, err := c.git("git status --short; git rev-list HEAD ^" + string(c.head))
	if err != nil {
		return "", err
	}
	if len(strings.Fields(added)) != 1 {
		return "", fmt.Errorf("want one new commit on the branch and nothing else, got %q", added)
	}
	want := c.trees[c.head].With(changes)
	c.head = schemas.GitObject(added)
	c.trees[c.head] = want
	return c.head, c.compare("what landed", "HEAD", want)
}

// compare requires that a commit or a tree has exactly some files.
func (c *checkout) compare(what, object string, want witness.Tree) error {
	listing, err := c.git("git ls-tree -r " + object)
	if err != nil {
		return err
	}
	return compareListing(what, listing, want)
}

func compareListing(what, listing string, want witness.Tree) error {
	if paths := want.Differences(listing); paths != nil {
		return fmt.Errorf("%s is wrong in %s", what, schemas.ListOfPaths(paths))
	}
	return nil
}

// applied returns the tree that git makes of a commit and a patch.
func (c *checkout) applied(base schemas.GitObject, patch string) (string, error) {
	const script = `export GIT_INDEX_FILE=.git/trial-$$; git read-tree $0; git apply --cached; git write-tree
		rm $GIT_INDEX_FILE`
	cmd := c.rig.Command("bash", "-ec", script, string(base))
	cmd.Stdin = strings.NewReader(patch)
	result := harness.Start(cmd)()
	return strings.TrimSpace(result.Stdout), result.Err()
}
