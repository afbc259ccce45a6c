package demo

import (
	"context"
	_ "embed" // for the model
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/model"
)

//go:embed readside.yaml
var modelFile []byte

// Model returns the model of a larger contest, with its folders in dir.
func Model(dir string) (*model.Model, error) {
	return model.Parse(filepath.Join(dir, model.DefaultFile), modelFile)
}

// That contest is made up from these words, with a fixed seed. Its users have
// the names of animals for handles.
const (
	handles = `otter heron lynx wren ibex badger marten plover vole stoat puffin tapir gecko oryx kestrel newt
		bison magpie narwhal okapi quail raven seal tern walrus yak zebra crane dingo egret finch gannet hare ibis jackal kiwi`
	energy   = "Solar roof, Heat pump, Battery bank, Smart meters, Wind spire, Solar carport, Triple glazing, Night cooling, Daylight tubes"
	travel   = "Bike shed, Cargo bikes, Car pool, Night train fund, Repair stand, Shuttle bus, Charging posts, Walking map, Ferry pass"
	food     = "Roof garden, Bee hives, Herb wall, Bread oven, Surplus fridge, Orchard, Mushroom cellar, Seed library, Soup day"
	reuse    = "Tool library, Repair café, Rain barrels, Compost bays, Cup deposit, Swap shelf, Grey water loop, Pallet benches, Refill bar"
	tags     = "building community outdoors quick-win research water"
	statuses = "open open open shortlisted shortlisted funded"
	remarks  = "Who will look after it?|It costs too much for what it gives.|Worth a small trial.|I would use it every week.|Pays for itself."
)

type member struct {
	User
	Trusts []stance `json:"trusts,omitempty"`
}

type stance struct {
	User  string `json:"user"`
	Level int    `json:"level"`
}

type proposal struct {
	Idea
	Challenge string    `json:"challenge"`
	Status    string    `json:"status"`
	Budget    int       `json:"budget"`
	Created   time.Time `json:"created"`
}

// A Crowd is the larger contest's users, who go on voting.
type Crowd struct {
	random       *rand.Rand
	users, ideas []string
}

// Gather writes the larger contest to db.
func Gather(ctx context.Context, db readside.Store) (*Crowd, error) {
	c := &Crowd{random: rand.New(rand.NewPCG(9, 4)), users: strings.Fields(handles)}
	proposals := c.proposals()
	return c, errors.Join(readside.PutMany(ctx, db, c.members()), readside.PutMany(ctx, db, proposals), readside.PutMany(ctx, db, c.reviews()))
}

// some picks from least to most of items.
func (c *Crowd) some(items []string, least, most int) []string {
	picked := slices.Clone(items)
	c.random.Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	return picked[:least+c.random.IntN(most-least+1)]
}

// members fall into two camps, which mostly trust their own.
func (c *Crowd) members() (all []member) {
	for i, handle := range c.users {
		m := member{ID: handle, Email: handle + "@example.org"}
		m.Follows = c.some(slices.Delete(slices.Clone(c.users), i, i+1), 2, 6)
		for j, other := range c.users[i+1:] {
			switch sameCamp, chance := j%2 == 1, c.random.Float64(); {
			case sameCamp && chance < 0.5, chance < 0.02:
				m.Trusts = append(m.Trusts, stance{other, 1 + c.random.IntN(5)})
			case !sameCamp && chance < 0.3:
				m.Trusts = append(m.Trusts, stance{other, -1 - c.random.IntN(4)})
			}
		}
		all = append(all, m)
	}
	return all
}

func (c *Crowd) proposals() (all []proposal) {
	opened := time.Date(2025, time.March, 1, 9, 0, 0, 0, time.UTC)
	titles := map[string]string{"energy": energy, "travel": travel, "food": food, "reuse": reuse}
	for _, challenge := range slices.Sorted(maps.Keys(titles)) {
		for title := range strings.SplitSeq(titles[challenge], ", ") {
			id := strings.ReplaceAll(strings.ToLower(title), " ", "-")
			c.ideas = append(c.ideas, id)
			all = append(all, proposal{
				Idea:      Idea{readside.Meta{ID: id}, title, c.some(c.users, 1, 3), c.some(strings.Fields(tags), 1, 3), c.some(c.users, 2, 20)},
				Challenge: challenge, Status: c.some(strings.Fields(statuses), 1, 1)[0], Budget: 250 * (1 + c.random.IntN(60)),
				Created: opened.AddDate(0, 0, c.random.IntN(240)+c.random.IntN(240)),
			})
		}
	}
	return all
}

func (c *Crowd) reviews() (all []Review) {
	for _, idea := range c.ideas {
		merit := c.random.IntN(3)
		for _, by := range c.some(c.users, 2, 12) {
			liking := merit + c.random.IntN(3)
			all = append(all, Review{readside.Meta{ID: fmt.Sprintf("review:%s:%s", idea, by)}, idea, by, 1 + liking, strings.Split(remarks, "|")[liking]})
		}
	}
	return all
}

// Vote casts and withdraws votes until ctx ends, and then returns nil.
func (c *Crowd) Vote(ctx context.Context, db readside.Store) error {
	for {
		select {
		case <-time.After(time.Duration(c.random.ExpFloat64() * float64(time.Second/8))):
		case <-ctx.Done():
			return nil
		}
		// Only a few users change their minds, so that the ladders keep their shape.
		voter := c.some(c.users[len(c.users)-4:], 1, 1)[0]
		_, err := readside.Update(ctx, db, c.some(c.ideas, 1, 1)[0], func(idea *Idea) error {
			if at := slices.Index(idea.Voters, voter); at >= 0 {
				idea.Voters = slices.Delete(idea.Voters, at, at+1)
			} else {
				idea.Voters = append(idea.Voters, voter)
			}
			return nil
		})
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("vote: %w", err)
		}
	}
}
