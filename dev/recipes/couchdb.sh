# shellcheck shell=bash
# CouchDB as a single node with one admin.

version=3.3.1
prefix=$cache/couchdb-$version
port=$base_port
address=http://admin:readside@127.0.0.1:$port

install_server() { install_once "$prefix" conda_create "$prefix" "couchdb=$version"; }

launch_server() {
	local dir=$1 etc=$prefix/lib/couchdb/etc
	cat >"$dir/local.ini" <<INI
[couchdb]
single_node = true
database_dir = $dir/data
view_index_dir = $dir/data

[cluster]
n = 1

[chttpd]
bind_address = 127.0.0.1
port = $port

[admins]
admin = readside

[log]
level = warning
INI
	# A node without a name needs no epmd, a daemon that would outlive it.
	grep -v '^-name' "$etc/vm.args" >"$dir/vm.args"
	spawn couchdb env COUCHDB_ARGS_FILE="$dir/vm.args" ERL_CRASH_DUMP="$dir/erl_crash.dump" \
		"$prefix/bin/couchdb" -couch_ini "$etc/default.ini" "$dir/local.ini"
}

# The system databases are created after the port opens.
server_ready() { http_ok "$address/_users"; }
