package atomic_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
)

type Product struct {
	ID    string `bson:"_id"`
	Name  string `bson:"name,omitempty"`
	Stock int    `bson:"stock"`
}

// shop returns a new collection that holds five pens.
func shop(ctx context.Context, name string) *atomic.Collection[Product] {
	products := must(atomic.New[Product](db.Collection(name), nil))
	must(products.Insert(ctx, Product{ID: "pen", Name: "Pen", Stock: 5}))
	return products
}

func Example() {
	ctx := context.Background()
	products, err := atomic.New[Product](db.Collection("products"), nil)
	check(err)
	_, err = products.Insert(ctx, Product{ID: "pen", Stock: 5})
	check(err)

	for _, id := range []string{"pen", "pen", "ink"} {
		err := products.Update(ctx, atomic.ID(id).If(atomic.Gte("stock", 3)), atomic.Inc("stock", -3))
		switch {
		case err == nil:
			fmt.Println("sold")
		case errors.Is(err, atomic.ErrConditionFailed):
			fmt.Println("too few left")
		case errors.Is(err, readside.ErrNotFound):
			fmt.Println("no such product")
		}
	}
	// Output:
	// sold
	// too few left
	// no such product
}

func ExampleCollection_InsertIfAbsent() {
	ctx := context.Background()
	products := shop(ctx, "absent")

	fmt.Println(products.InsertIfAbsent(ctx, Product{ID: "pen", Name: "Quill"}))
	// Output: {pen Pen 5} false <nil>
}

func ExampleCollection_Upsert() {
	ctx := context.Background()
	products := shop(ctx, "shelves")

	// Take a delivery unless the shelf is full.
	for range 3 {
		fmt.Println(products.Upsert(ctx, atomic.ID("ink").If(atomic.Lt("stock", 20)), atomic.Inc("stock", 10)))
	}
	// Output:
	// true <nil>
	// false <nil>
	// false upsert into shelves: condition failed
}

func ExampleCollection_FindAndUpdate() {
	ctx := context.Background()
	products := shop(ctx, "scarce")

	scarcest := atomic.Lt("stock", 10).OrderBy("stock")
	fmt.Println(products.FindAndUpdate(ctx, scarcest, atomic.Inc("stock", 100), atomic.SetNow("restocked")))
	// Output: {pen Pen 105} <nil>
}

func ExampleCollection_Modify() {
	ctx := context.Background()
	products := shop(ctx, "modify")

	fmt.Println(products.Modify(ctx, "pen", func(p *Product) error {
		p.Name = strings.ToUpper(p.Name)
		return nil
	}))
	// Output: {pen PEN 5} <nil>
}

func ExampleCollection_Once() {
	ctx := context.Background()
	products := shop(ctx, "once")

	for range 2 { // the order arrives twice
		fmt.Println(products.Once("order-17").FindAndUpdate(ctx, atomic.ID("pen"), atomic.Inc("stock", -1)))
	}
	// Output:
	// {pen Pen 4} <nil>
	// {pen Pen 4} <nil>
}

func ExampleCollection_Drain() {
	ctx := context.Background()
	products := shop(ctx, "drain")

	report, err := products.Drain(ctx, atomic.Missing("currency"), atomic.Apply(atomic.Set("currency", "EUR")), nil)
	fmt.Println(report.Changed, "changed in", report.Passes, "passes", err)
	// Output: 1 changed in 2 passes <nil>
}

func ExampleEach() {
	ctx := context.Background()
	products := shop(ctx, "each")

	type withSlug struct {
		Name string `bson:"name"`
		Slug string `bson:"slug"`
	}
	addSlug := atomic.Each(func(_ context.Context, p *withSlug) error {
		p.Slug = strings.ToLower(p.Name)
		return nil
	})
	_, err := products.Drain(ctx, atomic.Missing("slug"), addSlug, nil)
	check(err)
	fmt.Println(products.Get(ctx, atomic.Eq("slug", "pen")))
	// Output: {pen Pen 5} <nil>
}

func ExampleBuffer() {
	ctx := context.Background()
	products := shop(ctx, "buffer")

	returns := products.Buffer(nil)
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() { check(returns.Add(ctx, "pen", atomic.Inc("stock", 1))) })
	}
	callers.Wait()
	check(returns.Close(ctx))
	fmt.Println(products.Get(ctx, atomic.ID("pen")))
	// Output: {pen Pen 105} <nil>
}

func ExampleSequence() {
	ctx := context.Background()
	invoices, err := atomic.NewSequence(db.Collection("sequences"), "invoice", nil)
	check(err)

	fmt.Println(invoices.Next(ctx))
	check(invoices.RaiseTo(ctx, 1000))
	fmt.Println(invoices.Next(ctx))
	// Output:
	// 1 <nil>
	// 1001 <nil>
}
