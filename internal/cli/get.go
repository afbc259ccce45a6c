package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/views"
)

type getFlags struct {
	docType string
	expand  []string
	derived bool
}

func (s *session) getCommand() *cobra.Command {
	var f getFlags
	cmd := &cobra.Command{
		Use:     "get ID...",
		Short:   "Print documents",
		Example: "  readside get idea:solar-roof --expand author --derived",
		Args:    needs(1, unlimited),
		RunE:    s.action(func(ctx context.Context, ids []string) error { return s.get(ctx, ids, f) }),
	}
	cmd.Flags().StringVar(&f.docType, "type", "", "only documents of this `TYPE`")
	cmd.Flags().StringSliceVar(&f.expand, "expand", nil, "put the documents that `FIELD` refers to in its place")
	cmd.Flags().BoolVar(&f.derived, "derived", false, "add the model's derived fields")
	return cmd
}

func (s *session) get(ctx context.Context, ids []string, f getFlags) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	found, _, err := readside.GetMany[readside.Doc](ctx, s.app, ids)
	if err != nil {
		return err
	}
	docs, missing, ambiguous := s.pick(ids, found, f.docType)
	var with []views.Addition
	if f.derived {
		with = s.model.Derive()
	}
	if docs, err = s.enrich(ctx, docs, append(with, s.model.Expand(f.expand...)...)); err != nil {
		return err
	}
	for _, doc := range docs {
		if err := s.document(doc); err != nil {
			return err
		}
	}
	thing := "document"
	if f.docType != "" {
		thing = fmt.Sprintf("document of type %q", f.docType)
	}
	return cmp.Or(ambiguous, s.reportMissing(thing, missing))
}

// pick keeps the found documents of a type, or for "" those whose id is in only
// one. On MongoDB each collection may have it.
func (s *session) pick(ids []string, found []readside.Doc, docType string) (docs []readside.Doc, missing []string, ambiguous error) {
	types := map[string][]string{}
	for _, doc := range found {
		has := rawjson.Members(doc.JSON).Get(s.app.Documents().TypeField()).Str
		if docType != "" && has != docType {
			continue
		}
		if docs = append(docs, doc); !slices.Contains(types[doc.ID], has) {
			types[doc.ID] = append(types[doc.ID], has)
		}
	}
	for _, id := range ids {
		if n := len(types[id]); n == 0 {
			missing = append(missing, id)
		} else if n > 1 {
			ambiguous = errors.Join(ambiguous, fmt.Errorf("the id %q is %w: it is in %s; choose one with --type", id, readside.ErrAmbiguous, strings.Join(types[id], ", ")))
		}
	}
	return slices.DeleteFunc(docs, func(doc readside.Doc) bool { return len(types[doc.ID]) > 1 }), missing, ambiguous
}

// enrich returns docs with additions, and warns of references that lead nowhere.
func (s *session) enrich(ctx context.Context, docs []readside.Doc, with []views.Addition) ([]readside.Doc, error) {
	if len(with) == 0 {
		return docs, nil
	}
	db, err := s.openViews(ctx)
	if err != nil {
		return nil, err
	}
	docs, missing, err := views.Enrich[readside.Doc](ctx, db, docs, with...)
	for _, m := range missing {
		s.warn("%s of %q refers to %q, which is missing", m.Field, m.ID, m.Key)
	}
	return docs, err
}
