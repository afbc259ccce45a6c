package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/internal/records"
)

// A FieldError says that an option names a field that the files do not have.
type FieldError struct{ error }

// mostListed is how many of the fields that exist an error lists.
const mostListed = 100

// A fieldCheck looks for the fields that the options name. Each file must have
// those of the id, and some file each that is renamed.
type fieldCheck struct {
	*preparer
	renamed   []string       // Those not yet found.
	anyFields rawjson.Object // One of each name, in all files.

	ids    []jsonpath.Path // Those not yet found in this file.
	fields rawjson.Object  // One of each name in this file, once renamed.
}

// checkFields reads a table's header, and JSON until it has found every field.
func checkFields(ctx context.Context, inputs []*input, p *preparer) error {
	// Dropping a reserved name is a precaution, and a slip in one fails its records.
	c := fieldCheck{preparer: p, renamed: slices.DeleteFunc(slices.Sorted(maps.Keys(p.opts.Rename)), isReserved)}
	for _, in := range inputs {
		if len(p.idPaths)+len(c.renamed)+len(p.opts.Text)+len(p.opts.Split) == 0 {
			break
		}
		var slip error
		if err := cmp.Or(in.preview(ctx, func(src io.Reader) { slip = c.file(ctx, in.name, src) }), ctx.Err()); err != nil {
			return err
		}
		if slip != nil {
			return FieldError{fmt.Errorf("%s: %w", in.name, slip)}
		}
	}
	if len(c.renamed) > 0 && len(c.anyFields) > 0 {
		return FieldError{notAmong("--rename", c.renamed[0], c.anyFields)}
	}
	return nil
}

// file leaves a file's own faults to the import, which meets them again.
func (c *fieldCheck) file(ctx context.Context, name string, src io.Reader) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.ids, c.fields = slices.Clone(c.idPaths), nil
	reading := c.opts.reading()
	reading.OnColumns = func(names []string) {
		var header rawjson.Object
		for _, name := range names {
			header = append(header, rawjson.Member{Name: name, Value: rawjson.Parse([]byte("1"))})
		}
		// A split column's items have paths too.
		c.ids = slices.DeleteFunc(c.ids, func(path jsonpath.Path) bool { return len(path) > 1 && c.isSplit(path[0].Name) })
		c.observe(header)
		err = reading.CheckColumns(names)
		stop()
	}
	for record, fault := range records.Read(ctx, name, src, reading) {
		if fault == nil && ctx.Err() == nil {
			c.observe(rawjson.Members(record.JSON))
		}
		if ctx.Err() != nil || len(c.ids)+len(c.renamed) == 0 {
			break
		}
	}
	if len(c.ids) > 0 && len(c.fields) > 0 {
		return fmt.Errorf("%w%s", notAmong("--id", c.ids[0].String(), c.fields), similarField(c.fields, c.ids[0]))
	}
	return err
}

// isSplit reports whether the column that has this name once renamed is split.
func (c *fieldCheck) isSplit(name string) bool {
	for column := range c.opts.Split {
		if cmp.Or(c.opts.Rename[column], column) == name {
			return true
		}
	}
	return false
}

func (c *fieldCheck) observe(doc rawjson.Object) {
	if skipReason(doc) != nil {
		return
	}
	c.anyFields = withNamesOf(c.anyFields, doc)
	c.renamed = slices.DeleteFunc(c.renamed, func(name string) bool { return doc.Get(name).Exists() })
	doc, err := rename(doc, c.opts.Rename)
	if err != nil {
		return
	}
	c.fields = withNamesOf(c.fields, doc)
	if c.opts.Type != "" || doc.Get(collectionField).Exists() {
		doc = doc.Set(c.typeField, c.typeJSON)
	}
	c.ids = slices.DeleteFunc(c.ids, func(path jsonpath.Path) bool { return path.Value(doc) != nil })
}

func withNamesOf(seen, doc rawjson.Object) rawjson.Object {
	for _, m := range doc {
		if len(seen) <= mostListed && !seen.Get(m.Name).Exists() {
			seen = append(seen, m)
		}
	}
	return seen
}

func notAmong(flag, name string, fields rawjson.Object) error {
	var names []string
	for _, m := range fields {
		names = append(names, m.Name)
	}
	if len(names) > mostListed {
		names[mostListed] = "..."
	}
	return fmt.Errorf("%s names %q, which is not among the fields %q", flag, name, names)
}
