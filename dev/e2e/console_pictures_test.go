//go:build browser

package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// showsPictures waits until the images below a selector have loaded, with these widths.
func (b *browser) showsPictures(selector, widths string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll(%s)].map((i) => (i.scrollIntoView(), i.naturalWidth)).join(" ") == %s`,
		selector+" img", widths)
}

func TestBrowserUploadsAPictureAndShowsItInConversationsAndDiffs(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"logo é.png": pictureOf(30, 20)}, scripted.Steps(
		scripted.Use("read", fields{"path": "logo é.png"}),
		scripted.Bash("cp /attachments/new.png 'logo é.png'"),
		scripted.Say("Done.")))
	b := launch(t)
	b.open(r.link())
	b.open("new")
	b.fill("[name=purpose]", "Use this logo")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=attach]"), []string{r.outside("new.png", pictureOf(50, 40))}))
	b.pressCtrlEnter()
	b.shows("h1", "Use this logo")
	id := string(r.wait(0, string(r.tasks()[0].ID)).ID)
	equal(t, "what the model saw", r.lastSeen(), "50x40 30x20")

	for tab, widths := range map[string]string{
		"conversation": "50 30", "result": "30 50", "steps?step=1": "30", "steps?step=2": "30 50",
	} {
		b.open("tasks/" + id + "/" + tab)
		b.showsPictures("#tab", widths)
	}
}
