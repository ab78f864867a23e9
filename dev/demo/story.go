package main

import "fmt"

const check = `--check "go test ./..."`

// play is the whole demo.
func play(s *stage, modelURL string) {
	s.scene("Set up a checkout. Nothing is written into it.")
	s.show("mosaic init --provider scripted --model demo --base-url " + modelURL + "/v1")

	s.scene("Two agents work at once, each on a private copy. We follow the second.")
	faster := s.queue(speedUp)
	s.show(fmt.Sprintf("mosaic run %q %s", repair, check))
	repaired := s.taskFor(repair)
	s.expect("mosaic task show --json "+repaired, `"failWithoutFix":true`, `"originalsPass":true`)

	s.scene("The other agent says that all tests pass. Mosaic also ran the tests as they were before it came.")
	s.expect("mosaic task wait --json "+faster, `"originalsPass":false`)
	s.show("mosaic task show " + faster)
	s.show("mosaic task diff " + faster)
	s.show("mosaic task reject " + faster + ` --reason "it weakens a test"`)

	s.scene("A third agent starts a slow command, and the daemon is killed in the middle of it.")
	added := s.queue(addMean)
	s.killOnceWritten("NEWS.md", news)

	s.scene("The next command brings the daemon back. The agent is told what happened, and nothing is run again.")
	s.show("mosaic task log --follow " + added)
	s.expect("mosaic recover list --json", `"unknown"`)

	s.scene("The two good results are checked together, and only then does your branch move.")
	s.show("mosaic task land " + repaired + " " + added)
	s.show("git --no-pager log --oneline --stat -2")
	s.show("cat NEWS.md")
	s.expect("grep -c Mean NEWS.md | grep -x 1", "1")

	s.scene("All of it is in a journal, whose hash chain has come through the crash.")
	s.show("mosaic task list")
	s.show("mosaic audit verify")
}
