package cli

import (
	"context"
	"fmt"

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
	found, missing, err := readside.GetMany[readside.Doc](ctx, s.app, ids)
	if err != nil {
		return err
	}
	var docs []readside.Doc
	for _, doc := range found {
		if f.docType == "" || rawjson.Members(doc.JSON).Get(s.app.Documents().TypeField()).Str == f.docType {
			docs = append(docs, doc)
		} else {
			missing = append(missing, doc.ID)
		}
	}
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
	if f.docType != "" {
		return s.reportMissing(fmt.Sprintf("document of type %q", f.docType), missing)
	}
	return s.reportMissing("document", missing)
}

// enrich returns docs with additions, and warns of references that lead nowhere.
func (s *session) enrich(ctx context.Context, docs []readside.Doc, with []views.Addition) ([]readside.Doc, error) {
	if len(with) == 0 {
		return docs, nil
	}
	db, err := s.app.Views()
	if err != nil {
		return nil, err
	}
	docs, missing, err := views.Enrich[readside.Doc](ctx, db, docs, with...)
	for _, m := range missing {
		s.warn("%s of %q refers to %q, which is missing", m.Field, m.ID, m.Key)
	}
	return docs, err
}
