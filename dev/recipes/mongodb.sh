# shellcheck shell=bash
# MongoDB as a replica set of one, which change streams, retryable writes and
# fail points need.

version=${READSIDE_DEV_MONGODB_VERSION:-8.0.23}
prefix=$cache/mongodb-$version
port=$((base_port + 1))
address="mongodb://127.0.0.1:$port/?replicaSet=rs0"

install_server() { install_once "$prefix" conda_create "$prefix" "mongodb=$version"; }

launch_server() {
	local dir=$1
	mkdir "$dir/data"
	# The package has no shell to initiate the replica set with.
	go -C "$dev" build -o "$dir/initreplset" ./initreplset
	spawn mongodb "$prefix/bin/mongod" --dbpath "$dir/data" \
		--bind_ip 127.0.0.1 --port "$port" --nounixsocket \
		--replSet rs0 --wiredTigerCacheSizeGB 0.5 \
		--setParameter enableTestCommands=1 \
		--setParameter shutdownTimeoutMillisForSignaledShutdown=0
}

server_ready() { "$(scratch mongodb)/initreplset" rs0 "127.0.0.1:$port"; }
