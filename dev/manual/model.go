package manual

import (
	"context"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// Model is the script of a model that does what the README and the tutorial ask of one.
func Model(_ context.Context, r scripted.Request) scripted.Reply {
	if r.Last().Role == "tool" {
		return scripted.Say("Done.")
	}
	var asked string
	for _, message := range r.Messages {
		if message.Role == "user" {
			asked += message.Text
		}
	}
	switch {
	case strings.Contains(asked, "says goodbye"):
		return scripted.Bash("echo 'echo Goodbye' > bye.sh")
	case strings.Contains(asked, "add a comment"):
		return scripted.Bash("sed -i '1i # Greets.' greet.sh")
	}
	return scripted.Bash("sed -i s/Helo/Hello/ greet.sh")
}

// AfterTheTutorial is a script that fails unless the tutorial has left in its repository what it promises.
const AfterTheTutorial = `
[ "$(git show HEAD:greet.sh)" = "# Greets.
echo Hello" ]
[ "$(git show HEAD:bye.sh)" = "echo Goodbye" ]
[ -z "$(git status --porcelain)" ]
`
