package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/records/chain"
	"github.com/mosaic-agents/mosaic/schemas"
)

// exported is a line of an export that is not an entry: content that the entry before it published.
type exported struct {
	Artifact *schemas.ArtifactRef `json:"artifact"`
	Content  []byte               `json:"content"`
}

func (a *app) auditExport() *cobra.Command {
	var artifacts bool
	cmd := a.command("export", "Print the whole journal as JSON Lines, which `audit verify FILE` checks with no daemon", "audit export > journal.jsonl", func([]string) error {
		// It ends at the entry that admitted it, or reading the artifacts would keep it going.
		first := on(schemas.OpAuditRead, schemas.System())
		first.RequestID = schemas.RequestID(schemas.NewID())
		if _, err := ask[schemas.Audit](a, first, schemas.ReadAudit{View: schemas.ViewEntries, Page: schemas.Page{Limit: 1}}); err != nil {
			return err
		}
		written := map[schemas.ArtifactRef]bool{}
		err := a.entries(schemas.System(), schemas.ReadAudit{Reads: true}, func(entry schemas.Entry) error {
			if err := a.out.json(entry); err != nil {
				return err
			}
			for _, ref := range entry.Artifacts {
				if !artifacts || written[ref] || ref.Kind.Seeds() {
					continue
				}
				content, err := a.artifact(entry.Scope, ref)
				written[ref] = true
				if err == nil {
					err = a.out.json(exported{&ref, content})
				}
				if err != nil {
					return err
				}
			}
			var admitted schemas.RequestAdmitted
			if entry.Type == schemas.EntryRequestAdmitted && json.Unmarshal(entry.Body, &admitted) == nil && admitted.RequestID == first.RequestID {
				a.err.line("Exported %d entries. Head: %s", entry.Seq, entry.Hash)
				return io.EOF
			}
			return nil
		})
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	cmd.Flags().BoolVar(&artifacts, "artifacts", false, "include prompts, scripts, output and patches, in base64")
	return cmd
}

// verifyExport checks an export's chain, and any artifacts in it. Only a head shows that nothing was cut off its end.
func verifyExport(path string, head schemas.Digest) (verdict schemas.Verified, err error) {
	file, err := os.Open(path)
	if err != nil {
		return verdict, usage("%s", err)
	}
	defer file.Close()
	var verifier chain.Verifier
	var last schemas.Entry
	found := head == ""
	for lines := bufio.NewReader(file); verdict.Problem == ""; {
		line, err := lines.ReadBytes('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, io.EOF) {
			return verdict, err
		}
		var other struct {
			exported
			Previous schemas.Digest `json:"previous"`
		}
		if json.Unmarshal(line, &other) == nil && other.Artifact != nil {
			verdict.Artifacts++
			if schemas.DigestOf(other.Content) != other.Artifact.Digest || !slices.Contains(last.Artifacts, *other.Artifact) {
				verdict.Seq, verdict.Problem = last.Seq, fmt.Sprintf("the %s after entry %d is not one that it published", other.Artifact.Kind, last.Seq)
			}
			continue
		}
		if verifier.Seq == 0 {
			verifier.Head = other.Previous
		}
		if last, err = verifier.Next(line); err != nil {
			verdict.Seq, verdict.Problem = verifier.Seq+1, err.Error()
		}
		found = found || verifier.Head == head
	}
	verdict.Entries, verdict.Head = verifier.Seq, verifier.Head
	if verdict.Problem == "" && verifier.Seq == 0 {
		verdict.Problem = "the file holds no entry"
	} else if verdict.Problem == "" && !found {
		verdict.Problem = fmt.Sprintf("no entry has the hash %s: the export was rewritten, or cut short after entry %d", head, verifier.Seq)
	}
	verdict.Intact = verdict.Problem == ""
	return verdict, nil
}
