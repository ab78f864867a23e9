package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/formats/knowledge"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) knowledgeCommands() *cobra.Command {
	learned := func(run func([]schemas.Typed[schemas.ContextSource], []string) error) func([]string) error {
		return inScope(a.projectScope, func(project schemas.Scope, args []string) error {
			all, err := recordsOf[schemas.ContextSource](a, project, "")
			if err != nil {
				return err
			}
			return run(slices.DeleteFunc(all, func(s schemas.Typed[schemas.ContextSource]) bool { return !s.Payload.Generated || s.Payload.Withdrawn }), args)
		})
	}
	cmd := group("knowledge", "See what the project's runs have taught",
		a.command("list", "List patterns, lessons, remediations and registry changes", "knowledge list", learned(func(all []schemas.Typed[schemas.ContextSource], _ []string) error {
			return list(a, all, "ID LEARNED TITLE", func(s schemas.Typed[schemas.ContextSource]) []string {
				return []string{string(s.ID), clock(s.CreatedAt), string(s.Payload.DisplayName)}
			})
		})),
		a.command("show ENTRY", "Print an entry", "knowledge show lesson-4be1", onRecord(a, func(s schemas.Typed[schemas.ContextSource]) error {
			document, err := a.artifact(s.Scope, s.Payload.ContentRef)
			if err != nil {
				return err
			}
			return a.result(knowledgeResult{s.ID, string(document)}, func() { a.out.text(plain, string(document)) })
		})),
		a.command("export DIR", "Write all entries as an Open Knowledge Format bundle", "knowledge export knowledge", learned(func(all []schemas.Typed[schemas.ContextSource], args []string) error {
			if err := a.exportKnowledge(args[0], all); err != nil {
				return err
			}
			return a.result(knowledgeExportResult{len(all)}, func() { a.out.line("%s holds %s.", args[0], count(len(all), "document")) })
		})))
	cmd.Long = cmd.Short + ".\n\nEntries are generated and unverified. `mosaic context remove ENTRY` keeps one from later runs."
	return cmd
}

// exportKnowledge makes dir a bundle of the entries, with no output of any command in it.
func (a *app) exportKnowledge(dir string, entries []schemas.Typed[schemas.ContextSource]) error {
	project, err := a.projectScope()
	if err != nil {
		return err
	}
	var documents [][]byte
	for _, entry := range entries {
		stored, err := a.artifact(entry.Scope, entry.Payload.ContentRef)
		if err != nil {
			return err
		}
		document, err := knowledge.Shareable(stored)
		if err != nil {
			return fmt.Errorf("%s: %w", entry.ID, err)
		}
		documents = append(documents, document)
	}
	if err := knowledge.WriteBundle(dir, documents); err != nil {
		return err
	}
	return knowledge.RemoveStale(dir, string(project.ProjectID), documents)
}
