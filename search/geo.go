package search

import (
	"math"
	"slices"

	"github.com/readside/readside/search/schema"
)

// A Place is a latitude and a longitude in degrees.
type Place struct{ Lat, Lon float64 }

// A Circle is everywhere within a distance of a place.
type Circle struct {
	// Point names one of the index's, and may be empty if it has only one.
	Point  string
	Center Place
	Km     float64
}

// A Polygon is the area within straight lines on a map of latitude and longitude.
// It must not cross the 180th meridian.
type Polygon struct {
	// Point is as in [Circle].
	Point   string
	Corners []Place
}

// earthKm is the mean radius that the server uses.
const earthKm = 6371.0087714

func (p Place) valid() bool { return math.Abs(p.Lat) <= 90 && math.Abs(p.Lon) <= 180 }

func (p Place) json() []float64 { return []float64{p.Lon, p.Lat} }

func (p Place) kmTo(q Place) float64 {
	const radians = math.Pi / 180
	lat, lon := math.Sin((q.Lat-p.Lat)*radians/2), math.Sin((q.Lon-p.Lon)*radians/2)
	return 2 * earthKm * math.Asin(min(1, math.Sqrt(lat*lat+math.Cos(p.Lat*radians)*math.Cos(q.Lat*radians)*lon*lon)))
}

func (l *layout) circle(c Circle) (test, error) {
	f, err := l.field(c.Point, "distances", schema.Place)
	if err != nil {
		return test{}, err
	}
	if !c.Center.valid() || !(c.Km > 0) || math.IsInf(c.Km, 0) {
		return test{}, invalid("a circle needs a latitude within ±90, a longitude within ±180 and a positive radius")
	}
	clause := object{"geo_distance": object{"distance": c.Km * 1000, f.stored: c.Center.json(), "ignore_unmapped": true}}
	return test{field: f, clause: clause, accepts: func(v value) bool { return c.Center.kmTo(v.place) <= c.Km }}, nil
}

func (l *layout) polygon(p Polygon) (test, error) {
	f, err := l.field(p.Point, "areas", schema.Place)
	if err != nil {
		return test{}, err
	}
	if len(p.Corners) < 3 || slices.ContainsFunc(p.Corners, func(c Place) bool { return !c.valid() }) {
		return test{}, invalid("a polygon needs three corners or more, with latitudes within ±90 and longitudes within ±180")
	}
	var corners [][]float64
	for i, c := range p.Corners {
		if math.Abs(c.Lon-p.Corners[(i+1)%len(p.Corners)].Lon) > 180 {
			return test{}, invalid("a polygon must not cross the 180th meridian, nor have a side wider than 180 degrees")
		}
		corners = append(corners, c.json())
	}
	clause := object{"geo_polygon": object{f.stored: object{"points": corners}, "ignore_unmapped": true}}
	return test{field: f, clause: clause, accepts: func(v value) bool { return p.contains(v.place) }}, nil
}

// contains counts the sides that lie due east of at. The border is inside.
func (p Polygon) contains(at Place) (inside bool) {
	for i, a := range p.Corners {
		b := p.Corners[(i+1)%len(p.Corners)]
		side := (b.Lon-a.Lon)*(at.Lat-a.Lat) - (at.Lon-a.Lon)*(b.Lat-a.Lat)
		if side == 0 && (at.Lat-a.Lat)*(at.Lat-b.Lat) <= 0 && (at.Lon-a.Lon)*(at.Lon-b.Lon) <= 0 {
			return true
		}
		if (a.Lat > at.Lat) != (b.Lat > at.Lat) && (side > 0) == (b.Lat > a.Lat) {
			inside = !inside
		}
	}
	return inside
}
