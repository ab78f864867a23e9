package records

import (
	"database/sql"
	"fmt"

	"github.com/mosaic-agents/mosaic/schemas"
)

// View is one consistent state of the journal, with a reader for each subject. Code that needs one subject
// takes that reader, and not the view.
type View struct {
	Entries      Entries
	Artifacts    Artifacts
	Records      Records
	Authority    Authority
	Tasks        Tasks
	Runs         Runs
	Executions   Executions
	Commands     Commands
	FileChanges  FileChanges
	Workspaces   Workspaces
	Storages     Storages
	Sessions     Sessions
	Messages     Messages
	Remarks      Remarks
	Questions    Questions
	Calls        Calls
	Knowledge    Knowledge
	Spending     Spending
	Accounts     Accounts
	Causes       Causes
	Triggers     Triggers
	Notices      Notices
	Hosts        Hosts
	Forges       Forges
	Publications Publications
	Outbox       Outbox
	Errands      Errands

	journal    *Journal
	sql        *sql.Tx
	err        error
	statements int64
	// These are nil until they are asked for.
	hosts     []schemas.Host
	presences map[schemas.ID]Presence
}

func newView(journal *Journal, transaction *sql.Tx) *View {
	v := &View{journal: journal, sql: transaction}
	v.Entries = Entries{v}
	v.Artifacts = Artifacts{v}
	v.Records = Records{v}
	v.Authority = Authority{v}
	v.Tasks = Tasks{v}
	v.Runs = Runs{runs.in(v)}
	v.Executions = Executions{executions.in(v)}
	v.Commands = Commands{commands.in(v)}
	v.FileChanges = FileChanges{fileChanges.in(v)}
	v.Workspaces = Workspaces{v}
	v.Storages = Storages{storages.in(v)}
	v.Sessions = Sessions{v}
	v.Messages = Messages{messages.in(v)}
	v.Remarks = Remarks{v}
	v.Questions = Questions{v}
	v.Calls = Calls{calls.in(v)}
	v.Knowledge = Knowledge{v}
	v.Spending = Spending{v}
	v.Accounts = Accounts{v}
	v.Causes = Causes{v}
	v.Triggers = Triggers{triggers.in(v)}
	v.Notices = Notices{notices.in(v)}
	v.Hosts = Hosts{v}
	v.Forges = Forges{v}
	v.Publications = Publications{publications.in(v)}
	v.Outbox = Outbox{v}
	v.Errands = Errands{v}
	return v
}

func (v *View) result(err error) error {
	if v.err != nil {
		return v.err
	}
	return err
}

// check keeps the first failure, and reports whether there has been none.
func (v *View) check(err error) bool {
	if v.err == nil && err != nil {
		v.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return v.err == nil
}

func (v *View) exec(query string, args ...any) {
	v.statements++
	if v.err == nil {
		_, err := v.sql.Exec(query, args...)
		v.check(err)
	}
}

// each scans every row into dest and calls next, which must not query.
func (v *View) each(query string, args []any, dest []any, next func()) {
	v.statements++
	if v.err != nil {
		return
	}
	rows, err := v.sql.Query(query, args...)
	if !v.check(err) {
		return
	}
	defer rows.Close()
	for rows.Next() && v.check(rows.Scan(dest...)) {
		next()
	}
	v.check(rows.Err())
}
