package records

import (
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// forgeNews tells of a new pull request, and of what stands still until the owner acts. A problem may quote the forge,
// so it is left out, and told at most once a day.
func forgeNews(v *View, entry schemas.Entry) (news schemas.Notice) {
	if entry.Type == schemas.EntryForgeChanged {
		if BodyOf[schemas.Forge](v, entry).Problem != "" {
			news = about(v, entry.Scope, "", "forge.stalled", "A forge cannot be followed", "")
			news.ID = schemas.ID(join("forge", entry.Scope, Day(time.Now())))
			news.Next = "mosaic forge list"
		}
		return news
	}
	p := BodyOf[schemas.Publication](v, entry)
	switch before := v.Publications.OrZero(p.ID); {
	case p.Status == schemas.PublicationOpen && before.Status != p.Status:
		news = about(v, p.Scope, p.ID, "task.published", "A task has a pull request", "task show")
		news.Facts = append(news.Facts, schemas.Fact{Name: "pull request", Value: p.Address.PullPage(p.Number)})
	case p.Hold != nil && !p.Hold.Lifted:
		const title = "A result waits for your word before it is published"
		news = about(v, p.Scope, p.ID, "forge.stalled", title, "task show")
		news.ID = schemas.ID(join("hold", p.ID, p.Hold.Tree))
	case p.Problem != "":
		news = about(v, p.Scope, p.ID, "forge.stalled", "A task's pull request is held up", "task show")
		news.ID = schemas.ID(join("publication", p.ID, Day(time.Now())))
	}
	return news
}
