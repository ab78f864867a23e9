package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func pictureOf(width, height int) string {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height)))
	return out.String()
}

var pngInRequest = regexp.MustCompile(`iVBORw0KGgo[^"]*`)

// seenIn gives the size of each picture in a request.
func seenIn(request scripted.Request) (sizes []string) {
	for _, encoded := range pngInRequest.FindAll(request.Body, -1) {
		config, _ := png.DecodeConfig(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
		sizes = append(sizes, fmt.Sprint(config.Width, "x", config.Height))
	}
	return sizes
}

func (r *rig) lastSeen() string { return strings.Join(seenIn(r.lastRequest()), " ") }

// outside writes a file that is no part of the checkout.
func (r *rig) outside(name, content string) string {
	path := filepath.Join(r.Dir, name)
	check(r.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// reading is an agent that reads these paths, one to an answer.
func reading(paths ...string) scripted.Script {
	return func(_ context.Context, request scripted.Request) scripted.Reply {
		if turn := request.Turn(); turn < len(paths) {
			return scripted.Use("read", fields{"path": paths[turn]})
		}
		return scripted.Say("Done.")
	}
}

func TestPicturesReachAModelThatCanSeeOnEachAPI(t *testing.T) {
	t.Parallel()
	content := files{"small.png": pictureOf(30, 20), "tall.png": pictureOf(1000, 9000), "torn.png": pictureOf(900, 900)[:200]}
	r := bare(t, content, reading("small.png", "tall.png", "torn.png"))
	for _, api := range []string{"anthropic-messages", "openai-responses", "openai-completions"} {
		r.ok("init --provider own --model seer --vision --context-window 100000 --api", api, "--base-url", r.model.URL+"/v1")
		r.run(0, "look", "--attach", r.outside("bug report.png", pictureOf(7, 5)))
		equal(t, "the pictures on "+api, r.lastSeen(), "7x5 30x20 174x1568")
		mentions(t, r.heard(), "/attachments/bug report.png", "shown at 174×1568", "torn.png is a picture that cannot be shown")
	}

	r.ok("init --model blind")
	said := r.exits(0, words("run look --attach", r.outside("a.png", pictureOf(7, 5)))).Stderr
	equal(t, "the pictures", r.lastSeen(), "")
	equal(t, "the warnings", strings.Count(said, "The model blind takes no images"), 1)
	mentions(t, r.heard(), "your model, blind, takes no images")
	r.sound()
}

func TestPicturesNeverPoisonAConversation(t *testing.T) {
	t.Parallel()
	content := files{}
	var paths []string
	for i := 1; i <= 21; i++ {
		paths = append(paths, fmt.Sprint(i, ".png"))
		content[paths[i-1]] = pictureOf(i, 1)
	}
	r := ready(t, content, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if request.Model == "claude-opus-4-5" && seenIn(request) != nil {
			return scripted.Reply{Status: http.StatusBadRequest, Text: "This deployment does not take image input."}
		}
		return reading(paths...)(ctx, request)
	})
	r.run(0, "look")
	equal(t, "the pictures that are kept", len(seenIn(r.lastRequest())), 11)
	mentions(t, r.heard(), "no longer shown")
	r.run(0, "--model", "claude-opus-4-5", "look")
	mentions(t, r.heard(), "provider refused it: This deployment does not take image input.")
}

func TestAttachmentsReachTheAgentInEachRoundAndStayOutOfTheResult(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if last := request.Last(); last.Role == "user" && strings.Contains(last.Text, "Ask me.") {
			return scripted.Use("ask_owner", fields{"question": "Which?"})
		}
		return following(ctx, request)
	})
	data := r.outside("data.csv", "one\n")
	r.exits(2, words("run work --attach missing"), "no such file")
	r.exits(2, words("run work --attach ."), "takes a file")
	r.exits(2, words("run work --attach /dev/zero"), "20 MiB")
	r.exits(3, words("run work --attach", data, "--attach", data), "rename one")
	equal(t, "the tasks", len(r.tasks()), 0)

	check(t, r.Arm("turn.started"))
	const take = "cat /attachments/data.csv >> taken; ! touch /attachments/data.csv"
	task := r.run(0, "--best-of", "2", "--attach", data, toRun(take))
	id := string(task.ID)
	equal(t, "the result", changedPaths(task), "taken")
	r.goBack(4, "revise", id, "Ask me.")
	r.ok("task answer", id, toRun(take), "--attach", r.outside("data.csv", "two\n"))
	r.wait(0, id)
	r.goBack(0, "revise", id, toRun("cp /attachments/logo.png ."), "--attach", r.outside("logo.png", pictureOf(3, 4)))
	equal(t, "the pictures", r.lastSeen(), "3x4")
	fork := r.goBack(0, "fork --at 2", id, toRun(take))
	for wanted, of := range map[string]schemas.ID{"+one\n+two\n": task.ID, "+one\n+one\n": fork.ID} {
		mentions(t, r.ok("task diff", string(of)), wanted)
	}
	r.sound()
}
