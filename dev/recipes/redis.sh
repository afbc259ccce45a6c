# shellcheck shell=bash
# Redis without modules, like many hosted ones.

version=8.8.0
prefix=$cache/redis-$version
port=$((base_port + 2))
address=redis://127.0.0.1:$port

install_server() { install_once "$prefix" conda_create "$prefix" "redis-server=$version"; }

launch_server() {
	# Redis would otherwise overwrite the command line that is_running reads.
	spawn redis "$prefix/bin/redis-server" --dir "$1" --bind 127.0.0.1 --port "$port" --set-proc-title no
}

server_ready() { [[ $("$prefix/bin/redis-cli" -u "$address" ping) == PONG ]]; }
