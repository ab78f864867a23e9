package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/backlog"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxBacklogBytes is a little over the parser's limit, so that its message is the one given.
const maxBacklogBytes = 2 << 20

func (a *app) backlogCommands() *cobra.Command {
	var f templateFlags
	var from sourceFlags
	var watch, dryRun bool
	importing := a.command("import FILE", "Queue a task for each unchecked item of a Markdown file; no item is queued twice", `backlog import BACKLOG.md --check "make test" --watch`,
		inScope(a.projectScope, func(project schemas.Scope, args []string) error {
			if !watch {
				return a.importBacklog(project, args[0], &f, from, dryRun)
			}
			a.err.line("Watching %s. Ctrl-C ends that, and leaves the tasks running.", args[0])
			return backlog.Watch(a.ctx, args[0], func() {
				if err := a.importBacklog(project, args[0], &f, from, dryRun); err != nil {
					a.err.styled(yellow, "mosaic: %s", err)
				}
			})
		}))
	f.declare(importing)
	from.declare(importing)
	importing.Flags().BoolVar(&watch, "watch", false, "import again each time that the file is saved")
	importing.Flags().BoolVar(&dryRun, "dry-run", false, "list the new items, and queue nothing")
	return group("backlog", "Queue tasks from Markdown, and see them as Markdown", importing,
		a.command("view", "Print the tasks as Markdown, by where they stand", "backlog view > INBOX.md", func([]string) error {
			views, err := a.tasks("")
			views = slices.DeleteFunc(views, isAdHoc)
			if err != nil {
				return err
			}
			return a.result(backlogViewResult{inbox(views)}, func() { a.out.text(plain, inbox(views)) })
		}))
}

func (a *app) importBacklog(project schemas.Scope, path string, f *templateFlags, from sourceFlags, dryRun bool) error {
	content, err := readAtMost(path, maxBacklogBytes)
	if err != nil {
		return err
	}
	file := a.backlogName(path)
	earlier, err := a.queuedFrom(file)
	if err != nil {
		return err
	}
	plan, err := backlog.Import(content, earlier)
	if err != nil {
		return usage("%s: %s", path, err)
	}
	a.err.line("%s has %s, %d of them new.", path, count(plan.Open, "open item"), len(plan.Fresh))
	if len(plan.Moved) > 0 {
		a.err.line("Queued before, from under another heading: line %s. To queue one again, reword it.",
			strings.ReplaceAll(strings.Trim(fmt.Sprint(plan.Moved), "[]"), " ", ", "))
	}
	fresh, tooLong := withinLimit(path, plan.Fresh)
	if dryRun {
		row := func(item backlog.Item) []string { return []string{fmt.Sprint(item.Line), item.Text} }
		return cmp.Or(list(a, fresh, "LINE ITEM", row), tooLong)
	}
	var source *schemas.Seed
	var queued []schemas.TaskView
	for _, item := range fresh {
		p := schemas.OrderRun{Item: &schemas.BacklogItem{File: file, Key: schemas.Label(item.Key)}}
		if p.Template, err = f.template(item.Text); err == nil && source == nil {
			source, err = a.seed(from)
		}
		var view schemas.TaskView
		p.Source = source
		if err == nil {
			view, err = a.order(project, p)
		}
		if err != nil { // the cause is not this item's, and no later one may overtake it
			err = fmt.Errorf("%s:%d, and the items after it: %w", path, item.Line, err)
			break
		}
		queued = append(queued, view)
	}
	if len(queued) == 0 {
		return cmp.Or(err, tooLong)
	}
	return cmp.Or(list(a, queued, "ID STATUS RUN CHECKS PURPOSE", taskRow), err, tooLong)
}

// queuedFrom lists the tasks that earlier imports of a file made.
func (a *app) queuedFrom(file schemas.Label) (queued []backlog.Queued, err error) {
	views, err := a.tasks("")
	for _, view := range views {
		if run := view.Run; run != nil && run.Source.Kind == schemas.FromBacklog && run.Source.Name == file {
			queued = append(queued, backlog.Queued{Key: string(run.Source.Key), Text: string(view.Purpose)})
		}
	}
	return queued, err
}

// maxItemLength is the most characters that a task's purpose may have.
const maxItemLength = 128 << 10

// withinLimit returns the items that can be tasks, and an error that names each of the others.
func withinLimit(path string, items []backlog.Item) (fitting []backlog.Item, err error) {
	var refused []string
	for _, item := range items {
		if length := utf8.RuneCountInString(item.Text); length > maxItemLength {
			refused = append(refused, fmt.Sprintf("%s:%d has %d characters", path, item.Line, length))
		} else {
			fitting = append(fitting, item)
		}
	}
	if len(refused) > 0 {
		err = schemas.Refuse(schemas.ReasonInvalidRequest,
			"%s, and a task may have %d; move the details into a file of the repository, and import again",
			strings.Join(refused, ", "), maxItemLength)
	}
	return fitting, err
}

// backlogName is a file's path within its checkout, so that a second clone or a move of the first imports nothing again.
func (a *app) backlogName(path string) schemas.Label {
	name, _ := filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(name); err == nil {
		name = real
	}
	if c, err := checkout.Find(a.ctx); err == nil {
		name = strings.TrimPrefix(name, c.Root+"/")
	}
	return schemas.Label(inert.Line(name, 256))
}

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`)

// inbox has no task-list boxes, so importing it by mistake queues nothing.
func inbox(views []schemas.TaskView) string {
	sections := map[string]string{}
	for _, view := range views {
		run, section := cmp.Or(view.Run, &schemas.RunView{}), "Not started"
		switch {
		case view.Status == schemas.WorkAccepted, view.Status == schemas.WorkCanceled, run.Status == schemas.RunCancelled:
			section = "Closed"
		case run.Need != nil, view.Status == schemas.WorkBlocked, run.Status.Ended():
			section = "Needs you"
		case run.Status == schemas.RunRunning, run.Status == schemas.RunClaimed:
			section = "Running"
		case view.Run != nil:
			section = "Waiting"
		}
		row := taskRow(view)
		sections[section] += fmt.Sprintf("- `%s` %s (%s; run: %s)\n", row[0], markdownEscaper.Replace(inert.Line(string(view.Purpose), 200)), row[1], markdownEscaper.Replace(row[2]))
	}
	text := "# Inbox\n\nGenerated by `mosaic backlog view`. Editing it changes nothing.\n"
	for _, section := range []string{"Needs you", "Running", "Waiting", "Not started", "Closed"} {
		if sections[section] != "" {
			text += "\n## " + section + "\n\n" + sections[section]
		}
	}
	return text
}
