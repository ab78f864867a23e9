//go:build upgrade

package e2e

import "testing"

func TestUpgradeSharesNoOutputOrRejectedResultThatTheReleaseStored(t *testing.T) {
	t.Parallel()
	r := released(t, leaky, quoting)
	check(t, r.Init(r.model.URL).Err())
	failed := r.learnFromLeaks()
	r.run(1, "payroll in circles")
	rejected := r.detach("apple work <<touch apple>>")
	givenUp := r.detach("banana work", "--check", "sh leaky-test.sh")
	revised := r.detach("cherry work <<touch first-$((1+1))>>")
	later := r.detach("damson work <<touch damson>>")
	for _, task := range []string{rejected, givenUp, revised, later} {
		r.wait(0, task)
	}
	r.ok("task reject --reason wrong", rejected)
	r.ok("task reject --reason wrong", givenUp)
	r.ok("task cancel", givenUp)
	r.ok("task revise", revised, "<<rm first-*; touch second-try>>")
	// The release shares all of it. Today's exports go to the same folder.
	mentions(t, r.exported(), token, "apple work", "banana work", "first-2")
	r.ok("daemon stop")

	r.upgrade()
	r.sharesNoOutput(failed)
	mentions(t, r.systemPromptsOf("run", "payroll")[0], "payroll in circles")
	r.knows("apple", false)
	r.knows("banana", false)
	for _, text := range []string{r.systemPromptsOf("run", "cherry")[0], r.exported()} {
		mentions(t, text, "second-try")
		omits(t, text, "first-2")
	}
	r.knows("damson", true)
	r.ok("task reject --reason wrong", later)
	r.knows("damson", false)
	r.sound()
}
