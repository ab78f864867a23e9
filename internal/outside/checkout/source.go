package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/supplement"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Sources packs what a workspace starts from.
type Sources struct{ Checkout }

// Sources returns the checkout's.
func (c Checkout) Sources() Sources { return Sources{c} }

// Source is a commit, with all that the user's clone has for a faithful checkout of it.
type Source struct {
	schemas.Origin
	// Notes say what the clone lacks, and so the workspace will.
	Notes []string
	// repositories has the checkout's own first, and then its submodules.
	repositories []repository
}

type repository struct {
	supplement.Repository
	history *history
	objects []string
	// lfsObjects are in lfsStore.
	lfsStore   lfsStore
	lfsObjects []string
}

// MaxName is the most characters that the name of a branch or an author may have in a record.
const MaxName = 256

// Of describes the commit that a ref, such as HEAD, names. Nothing is fetched for it.
func (src Sources) Of(ctx context.Context, ref string) (*Source, error) {
	var branch string
	named := meanwhile(func() error {
		branch = src.branchOf(ctx, ref)
		return nil
	})
	commit, err := src.Resolve(ctx, ref)
	if err := cmp.Or(err, named()); err != nil {
		return nil, err
	}
	return src.sourceOf(ctx, commit, branch)
}

// branchOf names the workspace's branch, which is only for the agent to see.
func (src Sources) branchOf(ctx context.Context, ref string) string {
	branch, isBranch := strings.CutPrefix(src.FullName(ctx, ref), "refs/heads/")
	if !isBranch || len(branch) > MaxName || !utf8.ValidString(branch) {
		return "main"
	}
	return branch
}

func (src Sources) sourceOf(ctx context.Context, commit, branch string) (*Source, error) {
	settings, err := src.config(ctx)
	if err != nil {
		return nil, err
	}
	name, email := settings.identity()
	s := &Source{Origin: schemas.Origin{
		Commit:      schemas.GitObject(commit),
		Branch:      schemas.Label(branch),
		AuthorName:  schemas.Label(inert.Line(name, MaxName)),
		AuthorEmail: schemas.Label(inert.Line(email, MaxName)),
	}}
	if settings.isPartial() {
		if err := s.admitPartial(ctx, src.Checkout, settings); err != nil {
			return nil, err
		}
	}
	listed := meanwhile(func() (err error) {
		s.Landed, err = src.Rounds().landed(ctx, commit)
		return err
	})
	if err := cmp.Or(s.add(ctx, src.Checkout, settings, supplement.Repository{Commit: commit}, ""), listed()); err != nil {
		return nil, err
	}
	// These are in the Origin. Without them, one supplement serves many commits.
	own := &s.repositories[0]
	for _, cut := range own.Shallow {
		s.Shallow = append(s.Shallow, schemas.GitObject(cut))
	}
	own.Commit = ""
	own.Shallow = nil
	return s, nil
}

// admitPartial lets a partial clone lack files of the commit only if it is also sparse, and so means to.
func (s *Source) admitPartial(ctx context.Context, c Checkout, settings config) error {
	commit := string(s.Commit)
	_, missing, err := c.Sources().objects(ctx, []string{commit})
	if err != nil || missing == 0 {
		return err
	}
	if _, err := c.text(ctx, "ls-tree", "-r", "-d", commit); err != nil || !settings.isTrue("core.sparsecheckout") {
		return fmt.Errorf("this partial clone lacks files of commit %.12s, and Mosaic fetches nothing; "+
			"`git archive %[1]s >/dev/null` fetches them", commit)
	}
	s.note(
		"this sparse clone never fetched some files, so the workspace lacks them too; " +
			"they stay as they are in the result")
	return nil
}

func (s *Source) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// add describes one repository, which is checked out at dir, and then its submodules.
func (s *Source) add(
	ctx context.Context,
	c Checkout,
	settings config,
	described supplement.Repository,
	dir string,
) error {
	var submodules []submodule
	listed := meanwhile(func() (err error) {
		submodules, err = c.Sources().submodules(ctx, described.Commit)
		return err
	})
	r, err := s.describe(ctx, c, settings, described)
	if err := cmp.Or(err, listed()); err != nil {
		return err
	}
	s.repositories = append(s.repositories, r)
	for _, sub := range submodules {
		where := path.Join(dir, sub.path)
		holder, found := c.Sources().holding(ctx, sub)
		if !found {
			s.note("your clone lacks commit %.8s of the submodule %s, so that is an empty folder; "+
				"`git submodule update --init --recursive` fetches it", sub.commit, where)
			continue
		}
		settings, err := holder.config(ctx)
		if err == nil {
			err = s.add(ctx, holder, settings, supplement.Repository{
				Dir:    path.Join(r.Dir, "modules", sub.name),
				Commit: sub.commit,
			}, where)
		}
		if err != nil {
			return fmt.Errorf("the submodule %s: %w", where, err)
		}
	}
	return nil
}

func (s *Source) describe(
	ctx context.Context,
	c Checkout,
	settings config,
	described supplement.Repository,
) (r repository, err error) {
	r.Repository = described
	r.AutoCRLF = settings["core.autocrlf"]
	r.EOL = settings["core.eol"]
	r.LFS = settings.hasFilter("lfs")
	r.history, err = c.Sources().historyOf(ctx, r.Commit, settings.isPartial())
	if err != nil {
		return r, err
	}
	r.RemoteHead = r.history.remoteHead
	if tag := r.history.distantTag; tag != "" {
		s.note("the tag %s is more than %d commits back, so `git describe` will not find it", tag, furthestCommits)
	}
	var missing int
	r.objects, missing, err = r.history.objects(ctx)
	if err != nil {
		return r, err
	}
	if missing > 0 && !settings.isPartial() {
		return r, fmt.Errorf(
			"this clone lacks %d objects that commit %.12s needs; `git fsck` names them", missing, r.Commit)
	}
	r.Partial = missing > 0
	r.Shallow, err = r.history.cuts(ctx)
	if err != nil {
		return r, err
	}
	// The length follows the size of the repository, and versions such as v1.2-3-gabcdef0 hold it.
	short, err := c.text(ctx, "rev-parse", "--short", r.Commit)
	r.Abbrev = len(short)
	if err := errors.Join(err, c.Sources().readRules(ctx, settings, &r.Repository)); err != nil || !r.LFS {
		return r, err
	}
	r.lfsStore, err = c.lfsStore(ctx, settings)
	if err != nil {
		return r, err
	}
	r.lfsObjects, missing, err = c.Sources().lfsObjects(ctx, r.lfsStore, r.Commit)
	if missing > 0 {
		s.note("your clone lacks the content of some Git LFS files, so those are pointers; `git lfs pull` fetches it")
	}
	return r, err
}

// Uploader sends what write writes to the daemon.
type Uploader func(write func(io.Writer) error) (schemas.Upload, error)

// Seed uploads the source.
func (s *Source) Seed(ctx context.Context, upload Uploader) (*schemas.Seed, error) {
	own := s.repositories[0]
	bundle, err := upload(func(w io.Writer) error { return own.history.writeBundle(ctx, w, own.objects) })
	if err != nil {
		return nil, err
	}
	extra, err := upload(func(w io.Writer) error { return s.writeSupplement(ctx, w) })
	if err != nil {
		return nil, err
	}
	return &schemas.Seed{
		Origin:     s.Origin,
		Bundle:     schemas.Body{Staged: bundle.Staged},
		Supplement: &schemas.Body{Staged: extra.Staged},
	}, nil
}

// Staging makes an Uploader of a function that reads.
func Staging(stage func(io.Reader) (schemas.Upload, error)) Uploader {
	return func(write func(io.Writer) error) (schemas.Upload, error) {
		content := piped(write)
		defer content.Close()
		return stage(content)
	}
}

func (s *Source) writeSupplement(ctx context.Context, w io.Writer) error {
	var manifest supplement.Manifest
	for _, r := range s.repositories {
		manifest.Repositories = append(manifest.Repositories, r.Repository)
	}
	archive, err := supplement.NewWriter(w, manifest)
	if err != nil {
		return err
	}
	for _, r := range s.repositories {
		if r.Dir != "" {
			if err := r.addBundle(ctx, archive); err != nil {
				return err
			}
		}
		if err := r.lfsStore.addTo(archive, r.Dir, r.lfsObjects); err != nil {
			return err
		}
	}
	return archive.Close()
}

// addBundle goes through a file, since an entry's size comes before its content.
func (r repository) addBundle(ctx context.Context, archive supplement.Writer) error {
	file, err := os.CreateTemp("", "mosaic-bundle")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(os.Remove(file.Name()), r.history.writeBundle(ctx, file, r.objects)); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return archive.AddFile(r.BundlePath(), file)
}
