package graphsync

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// A part is a link that a document owns or, with only from set, a node that it claims.
type part struct {
	edge     string
	from, to nodeID
	weight   float64
}

func (p part) isClaim() bool { return p.edge == "" }

// place is what a document can have only one of.
func (p part) place() part {
	p.weight = 0
	return p
}

// A record lists every part that a document may have in the graph, so that they
// can be removed whatever the declaration has become.
type record struct {
	id    int64
	load  int64 // 0 while the parts are being changed in several steps
	parts []part
}

// encodeParts writes four texts for each part, each as its length plus one and its
// bytes, or as 0 if the part before has the same.
func encodeParts(parts []part) (data []byte) {
	var last [4]string
	for _, p := range parts {
		texts := [4]string{p.edge, p.from, p.to, strconv.FormatFloat(p.weight, 'g', -1, 64)}
		for i, text := range texts {
			if text == last[i] {
				data = append(data, 0)
			} else {
				data = append(binary.AppendUvarint(data, uint64(len(text))+1), text...)
			}
		}
		last = texts
	}
	return data
}

// decodeParts stops at any damage. What that hides is swept by the next rebuild.
func decodeParts(data []byte) (parts []part) {
	for texts := [4]string{}; len(data) > 0; {
		for i := range texts {
			length, n := binary.Uvarint(data)
			if n <= 0 || length > uint64(len(data)-n)+1 {
				return parts
			}
			if data = data[n:]; length > 0 {
				texts[i], data = string(data[:length-1]), data[length-1:]
			}
		}
		weight, _ := strconv.ParseFloat(texts[3], 64)
		parts = append(parts, part{texts[0], texts[1], texts[2], weight})
	}
	return parts
}

// readRecords returns the records of those owners that have one. If there are
// several and they hold more than a step's parts, it returns errTooLarge.
func (g *Graph) readRecords(run runner, owners []owner) (map[owner]record, error) {
	ids := make([]string, 0, len(owners))
	for _, o := range owners {
		if len(o) <= maxIndexed {
			ids = append(ids, g.prefix()+o)
		}
	}
	rows, err := run("UNWIND $ids AS id"+match(recordLabel, "= id")+`
		WITH collect(x) AS found, sum(x.size) AS size
		WHERE size <= $most OR size($ids) = 1
		RETURN [x IN found | [x._rs_id, id(x), x._rs_load, x.parts]]`, params{"ids": ids, "most": g.stepSize})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errTooLarge
	}
	records := map[owner]record{}
	for _, r := range rows[0].rows(0) {
		records[strings.TrimPrefix(r.text(0), g.prefix())] = record{r.number(1), r.number(2), decodeParts(at[[]byte](r, 3))}
	}
	return records, nil
}

// recordChanges gathers the records to write in one step.
type recordChanges struct {
	created, replaced []any
	deleted           []int64
}

// set makes parts the record of a document, whose present one may be nil.
func (c *recordChanges) set(id string, present *record, parts []part, load int64) {
	switch {
	case present == nil && len(parts) == 0:
	case len(parts) == 0:
		c.deleted = append(c.deleted, present.id)
	case present == nil:
		c.created = append(c.created, []any{id, load, len(parts), encodeParts(parts)})
	default:
		c.replaced = append(c.replaced, []any{present.id, load, len(parts), encodeParts(parts)})
	}
}

func (c *recordChanges) write(run runner) error {
	if err := each(run, c.created, "UNWIND $rows AS r CREATE (:"+recordLabel+" {_rs_id: r[0], _rs_load: r[1], size: r[2], parts: r[3]})"); err != nil {
		return err
	}
	if err := each(run, c.replaced, "UNWIND $rows AS r MATCH (x) WHERE id(x) = r[0] SET x._rs_load = r[1], x.size = r[2], x.parts = r[3]"); err != nil {
		return err
	}
	return each(run, c.deleted, deleteByID)
}

const deleteByID = "UNWIND $rows AS id MATCH (x) WHERE id(x) = id DELETE x"
