package model_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/readside/readside/model"
)

func TestAddresses(t *testing.T) {
	elsewhere := t.TempDir()
	t.Setenv("ELSEWHERE", elsewhere)
	t.Setenv("HOST", "db:5984")
	for text, want := range map[string]string{
		"./docs":                    filepath.Join("conf", "docs"),
		"../docs":                   "docs",
		"${ELSEWHERE}":              elsewhere,
		"http://${HOST}/ideas":      "http://db:5984/ideas",
		"http://a:pa$$wd$HOST@h/db": "http://a:pa$$wd$HOST@h/db",
		"mongodb://a:b@h1:1,h2:2/d": "mongodb://a:b@h1:1,h2:2/d",
	} {
		m, err := model.Parse(filepath.Join("conf", "m.yaml"), []byte("store: "+text))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := m.Store.Resolve(); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAddressFaultsWaitUntilUse(t *testing.T) {
	for text, want := range map[string]string{
		"redis://${READSIDE_UNSET}": "the environment variable READSIDE_UNSET is not set",
		"localhost:6379":            `invalid address "localhost:6379": start a server's address with a scheme such as http://, and a folder with ./`,
		"${DIR:-data}":              "write a variable as ${NAME}, with letters, digits and _",
		"~/data":                    "write ${HOME} for ~, which only a shell expands",
	} {
		m := parse(t, "\nredis: "+text)
		_, err := m.Redis.Resolve()
		same(t, fmt.Sprint(err), "m.yaml:2: redis: "+want)
		same(t, m.Redis.IsSet(), true)
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"./data":                       "./data",
		"http://host:5984/db":          "http://host:5984/db",
		"http://admin:p@s/s@host/db":   "http://admin:xxxxx@host/db",
		"redis://:secret@host":         "redis://:xxxxx@host",
		"https://token@host":           "https://xxxxx@host",
		"admin:secret@host":            "admin:xxxxx@host",
		"redis://host?password=s&db=1": "redis://host?password=xxxxx&db=1",
	} {
		a := model.At(text)
		same(t, fmt.Sprintf("%v %#v", a, a), fmt.Sprintf("%s model.At(%[1]q)", want))
	}
}
