// Package forgetext words what goes between an agent and a forge. The forge's text is quoted for the agent, and the
// agent's is kept from acting on the forge. It is not API.
package forgetext

import (
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

// joiner is invisible, and no forge reads a name, a number or a command across it. Quoting as code would not do:
// GitLab closes issues from code too, and a squash copies a description into a commit.
const joiner = "\u2060"

var (
	// The first group of each is what the joiner follows.
	mention   = lazy.Regexp(`(@)()`)
	reference = lazy.Regexp(`(?i)([#!&%$~]|\bGH-|/(?:issues|pulls?|merge_requests|work_items)/)(\\?\d)`)
	command   = lazy.Regexp(`(?m)^([\s>]*)(/\pL)`)
	// closing is a word that closes what it names, before anything that a tracker might take for a name.
	closing = lazy.Regexp(`(?i)\b(cl|fi|re|im)((?:os|x|solv|open|plement)\w*:?\s+(?:issues?\s+)?\S*(?:\d|://))`)
	// markup is HTML, an entity or an image. Each could hide text, spell a mention or load an address.
	markup = lazy.Regexp(`([<&!])([\pL/!?#\[])`)
)

// Plain keeps a commit's message or a title from mentioning people, naming issues or running commands.
func Plain(text string) string {
	text = inert.Text(strings.ReplaceAll(text, joiner, ""))
	text = mention().ReplaceAllString(text, "${1}"+joiner)
	text = closing().ReplaceAllString(text, "${1}"+joiner+"${2}")
	text = reference().ReplaceAllString(text, "${1}"+joiner+"${2}")
	return command().ReplaceAllString(text, "${1}"+joiner+"${2}")
}

// Markdown is [Plain] for text that is rendered. It also has no HTML and no images.
func Markdown(text string) string {
	text = Plain(text)
	for markup().MatchString(text) { // matches may overlap, as in <![
		text = markup().ReplaceAllString(text, "${1}"+joiner+"${2}")
	}
	return text
}

// maxAccount bounds what is published of an agent's message. GitHub takes 65,536 characters in all.
const maxAccount = 12 << 10

// blockquote sets an agent's words apart. It also ends any fence or list that they leave open.
func blockquote(text string) string {
	lines := strings.Split(Markdown(inert.Clip(strings.TrimSpace(text), maxAccount)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight("> "+line, " ")
	}
	return strings.Join(lines, "\n")
}

// maxCode bounds a path or a command.
const maxCode = 200

// code shows a path or a command on one line, which may be that of a table.
func code(text string) string {
	text = strings.ReplaceAll(Markdown(inert.Line(text, maxCode)), "|", `\|`)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}
