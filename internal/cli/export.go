package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
)

func (s *session) exportCommand() *cobra.Command {
	var selector readside.Selector
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print every document as JSON Lines, which import reads back",
		Example: "  readside export | readside import - --store http://localhost:5984/ideas",
		Args:    needs(0, 0),
		RunE:    s.action(func(ctx context.Context, _ []string) error { return s.export(ctx, selector) }),
	}
	cmd.Flags().StringVar(&selector.Type, "type", "", "only documents of this `TYPE`")
	return cmd
}

func (s *session) export(ctx context.Context, selector readside.Selector) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	// CouchDB lists attachments as stubs. A folder keeps them in the document.
	server, hasStubs := s.store.(*couch.DB)
	for doc, err := range readside.List[readside.Doc](ctx, s.app, selector) {
		if err == nil && hasStubs {
			doc, err = server.InlineAttachments(ctx, doc)
		}
		if err == nil {
			err = s.line(doc.JSON)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
