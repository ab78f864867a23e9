//go:build forge

package publisher

import (
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/testforge"
)

// The hour begins with a restart, so no answer is cached, and has a comment to the agent every ten minutes.
func TestForgeFollowingAHundredPullRequestsTakesUnderATenthOfGitHubsLimit(t *testing.T) {
	t.Parallel()
	const hourlyLimit = 5000
	f := follow(t, testforge.GitHub(t), 100)
	f.look(0)
	f.look(startsWithin)
	f.restart()
	before := f.standIn.Counted()
	for look := range int(time.Hour / interval) {
		if look%20 != 0 {
			f.look(interval)
			continue
		}
		p := f.pulls[look/2]
		f.standIn.CommentOnPull(testforge.Writer, p.Number, "@mosaic more")
		if f.look(interval); f.heard(p) != 1 {
			t.Errorf("a comment on pull request %d was not heard at the next look", p.Number)
		}
	}
	counted := f.standIn.Counted() - before
	t.Logf("%d requests were counted", counted)
	if counted >= hourlyLimit/10 {
		t.Errorf("%d requests were counted", counted)
	}

	last := f.pulls[len(f.pulls)-1]
	f.standIn.FailCI(string(last.Pushed.Commit), "late")
	f.look(interval)
	if f.look(interval); f.heard(last) != 1 {
		t.Error("a late failure of CI was not heard within a minute")
	}
}
