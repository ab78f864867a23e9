package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/knowledge"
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
			var documents [][]byte
			for _, s := range all {
				document, err := a.artifact(s.Scope, s.Payload.ContentRef)
				if documents = append(documents, document); err != nil {
					return err
				}
			}
			if err := knowledge.WriteBundle(args[0], documents); err != nil {
				return err
			}
			return a.result(knowledgeExportResult{len(all)}, func() { a.out.line("%s holds %s.", args[0], count(len(all), "document")) })
		})))
	cmd.Long = cmd.Short + ".\n\nEntries are generated and unverified. `mosaic context remove ENTRY` keeps one from later runs."
	return cmd
}
