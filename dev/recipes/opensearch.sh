# shellcheck shell=bash
# OpenSearch as a single node, without the security plugin.

version=3.5.0
prefix=$cache/opensearch-$version
home=$prefix/libexec/opensearch
port=$((base_port + 3))
address=http://127.0.0.1:$port

install_server() { install_once "$prefix" install_opensearch; }

install_opensearch() {
	# The package leaves out empty folders that the server insists on.
	conda_create "$prefix" "opensearch=$version" && mkdir -p "$home/plugins" "$home/extensions"
}

launch_server() {
	local dir=$1 run=(env)
	mkdir "$dir/data" "$dir/logs" "$dir/tmp"
	cp -RL "$home/config" "$dir/config"
	# The stock options put the JVM's logs and dumps inside the install.
	sed -e "s|logs/|$dir/logs/|" -e "s|HeapDumpPath=data|HeapDumpPath=$dir/logs|" \
		"$home/config/jvm.options" >"$dir/config/jvm.options"
	cat >"$dir/config/opensearch.yml" <<YAML
discovery.type: single-node
network.host: 127.0.0.1
http.port: $port
transport.port: $((base_port + 5))
path.logs: $dir/logs
# A nearly full disk would make every index read-only.
cluster.routing.allocation.disk.threshold_enabled: false
YAML
	if ((EUID == 0)); then
		# OpenSearch refuses to run as root.
		chmod 755 "$dir"
		chown -R nobody "$dir/config" "$dir/data" "$dir/logs" "$dir/tmp"
		run=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups env)
	fi
	spawn opensearch "${run[@]}" \
		OPENSEARCH_JAVA_HOME="$prefix/lib/jvm" OPENSEARCH_JAVA_OPTS="-Xms512m -Xmx1g" \
		OPENSEARCH_PATH_CONF="$dir/config" OPENSEARCH_TMPDIR="$dir/tmp" TMPDIR="$dir/tmp" \
		"$home/bin/opensearch" -Epath.data="$dir/data"
}

server_ready() { http_ok "$address/_cluster/health?wait_for_status=yellow&timeout=1s"; }
