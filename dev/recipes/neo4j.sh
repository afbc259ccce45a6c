# shellcheck shell=bash
# Neo4j Community, run from its Maven artifacts by dev/neo4j/Server.java.

version=${READSIDE_DEV_NEO4J_VERSION:-2026.08.1}
prefix=$cache/neo4j-$version
port=$((base_port + 4))
address=bolt://127.0.0.1:$port
credentials=()
if [[ ${secure:-} ]]; then
	address=bolt+s://neo4j:$escaped_password@127.0.0.1:$port
	credentials=("$tls" "$escaped_password")
fi

install_server() {
	local major
	major=$(javac -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p')
	if ((${major:-0} < 25)); then
		echo "Neo4j needs a JDK, 25 or later, on PATH" >&2
		return 1
	fi
	install_once "$prefix" copy_jars
}

copy_jars() {
	if ! command -v mvn >/dev/null; then
		echo "Neo4j needs Maven (mvn) on PATH" >&2
		return 1
	fi
	mvn --batch-mode --quiet --file "$dev/neo4j/pom.xml" \
		-Dneo4j.version="$version" -Dneo4j.prefix="$prefix" dependency:copy-dependencies
}

launch_server() {
	spawn neo4j java -Xmx512m -cp "$prefix/lib/*" \
		--add-opens java.base/java.nio=ALL-UNNAMED \
		--add-opens java.base/java.io=ALL-UNNAMED \
		--add-opens java.base/sun.nio.ch=ALL-UNNAMED \
		"$dev/neo4j/Server.java" "$1" "$port" ${credentials[@]+"${credentials[@]}"}
}

# The port opens before the database is available.
server_ready() { [[ -e $(scratch neo4j)/ready ]]; }
