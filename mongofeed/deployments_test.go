package mongofeed_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/mongofeed"
)

// start runs a server of the test's own, and returns its host and its admin database.
func start(t *testing.T, program string, args ...string) (string, *mongo.Database) {
	t.Helper()
	bin := os.Getenv("READSIDE_TEST_MONGODB_BIN")
	if bin == "" {
		testenv.MongoDB(t) // skips along with the other tests that need a server
		found, err := exec.CommandContext(t.Context(), "../dev/mongodb-bin").Output()
		if err != nil {
			t.Fatalf("dev/mongodb-bin could not provide mongod: %v", err)
		}
		bin = strings.TrimSpace(string(found))
	}
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	host := free.Addr().String()
	check(t, free.Close())
	_, port, _ := net.SplitHostPort(host)
	args = append(args, "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket", "--setParameter", "enableTestCommands=1")
	if program == "mongod" {
		args = append(args, "--dbpath", t.TempDir(), "--wiredTigerCacheSizeGB", "0.25")
	}
	server := exec.Command(filepath.Join(bin, program), args...)
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Kill())
		_ = server.Wait() // it reports the kill
	})
	return host, connect(t, options.Client().SetHosts([]string{host}).SetDirect(true).SetHeartbeatInterval(500*time.Millisecond)).Database("admin")
}

func startSet(t *testing.T, name string, args ...string) (string, *mongo.Database) {
	t.Helper()
	host, admin := start(t, "mongod", append(args, "--replSet", name)...)
	check(t, admin.RunCommand(t.Context(), bson.M{"replSetInitiate": bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": host}}}}).Err())
	check(t, connect(t, options.Client().SetHosts([]string{host}).SetReplicaSet(name)).Ping(t.Context(), nil))
	return host, admin
}

func TestStandaloneIsReadButNotFollowed(t *testing.T) {
	host, _ := start(t, "mongod")
	f := setUpAt(t, "mongodb://"+host)
	f.insert("c", bson.M{"_id": 1})
	f.done(readside.Get[readside.Doc](t.Context(), f.db, "1"))
	err := feed.New(f.db, f.mirror(), nil).Run(t.Context())
	if wantError(t, err, readside.ErrInvalid); !strings.Contains(err.Error(), "--replSet") {
		t.Errorf("no next step in %q", err)
	}
}

func TestPrivateReplicaSet(t *testing.T) {
	host, _ := startSet(t, "rs0", "--oplogSize", "1", "--syncdelay", "1")
	address := "mongodb://" + host + "/?replicaSet=rs0"

	t.Run("another deployment", func(t *testing.T) {
		f := setUp(t)
		f.insert("c", bson.M{})
		twin := connect(t, options.Client().ApplyURI(address)).Database(f.raw.Name())
		r := f.follow(f.db).catchUp(10, 1)
		f.done(twin.Collection("c").InsertOne(t.Context(), bson.M{}))
		db, err := mongofeed.New(twin, nil)
		check(t, err)
		r.db = db
		r.wantError(readside.ErrHistoryLost)
		check(t, db.Close())
	})
	t.Run("lost history", func(t *testing.T) {
		f, other := setUpAt(t, address), setUpAt(t, address)
		f.insert("c", bson.M{})
		r := f.follow(f.db).catchUp(10, 1)
		// The server trims its oplog in its own time.
		for err := error(nil); err == nil; {
			other.insert("c", bson.M{"text": strings.Repeat("x", 200_000)})
			if _, err = readside.Changes(t.Context(), f.db, readside.ChangesQuery{Since: r.at}); err != nil {
				wantError(t, err, readside.ErrHistoryLost)
			}
		}
		f.follow(f.db).catchUp(10, 1)
	})
	t.Run("writes that could roll back", func(t *testing.T) {
		f := setUpAt(t, address)
		f.insert("c", bson.M{})
		r := f.follow(f.db).catchUp(10, 1)
		holdCommits := func(mode string) {
			f.admin(bson.D{{Key: "configureFailPoint", Value: "disableSnapshotting"}, {Key: "mode", Value: mode}})
		}
		holdCommits("alwaysOn")
		defer holdCommits("off")
		hasty := f.raw.Collection("c", options.Collection().SetWriteConcern(&writeconcern.WriteConcern{W: 1, Journal: new(true)}))
		f.done(hasty.InsertOne(t.Context(), bson.M{}))
		r.catchUp(10, 1)
		f.follow(f.db).catchUp(10, 1)
		holdCommits("off")
		f.insert("c", bson.M{})
		r.catchUp(10, 3)
	})
	t.Run("broken connections", func(t *testing.T) {
		f := setUpAt(t, address)
		f.insert("c", numbered(5)...)
		r := f.follow(f.db)
		for i, command := range []string{"find", "aggregate", "getMore", "listCollections"} {
			f.admin(bson.D{{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: bson.M{"times": 1}},
				{Key: "data", Value: bson.M{"failCommands": bson.A{command}, "closeConnection": true, "appName": f.raw.Name()}}})
			f.insert("c", bson.M{})
			r.catchUp(2, 6+i)
		}
	})
}

func TestShardedCluster(t *testing.T) {
	if os.Getenv("READSIDE_TEST_MONGODB_BIN") == "" {
		t.Skip("it starts five servers: set READSIDE_TEST_MONGODB_BIN to the folder of mongod and mongos")
	}
	config, _ := startSet(t, "config", "--configsvr")
	router, admin := start(t, "mongos", "--configdb", "config/"+config)
	second, _ := start(t, "mongos", "--configdb", "config/"+config)
	for i := range 2 {
		name := fmt.Sprint("shard", i)
		host, _ := startSet(t, name, "--shardsvr")
		check(t, admin.RunCommand(t.Context(), bson.M{"addShard": name + "/" + host}).Err())
	}
	sharded := func(t *testing.T) *fixture {
		f := setUpAt(t, "mongodb://"+router)
		f.address = "mongodb://" + second // which hears of no write
		f.db = f.open(options.Client(), nil)
		f.admin(bson.D{{Key: "shardCollection", Value: f.raw.Name() + ".c"}, {Key: "key", Value: bson.M{"_id": "hashed"}}})
		return f
	}
	t.Run("end", func(t *testing.T) { testEnd(sharded(t), 20) })
	t.Run("wait", func(t *testing.T) { testWait(sharded(t)) })
	t.Run("drops", func(t *testing.T) { testDrops(sharded(t)) })
	t.Run("random writes", func(t *testing.T) { testRandomWrites(sharded(t)) })
}
