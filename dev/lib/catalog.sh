# shellcheck shell=bash
# Names the servers. Each has a file in dev/recipes that sets
#
#   port     where it listens, on 127.0.0.1
#   address  what tests are given
#
# and defines
#
#   install_server     fills the cache, or fails with the reason on stderr
#   launch_server DIR  configures it in the empty folder DIR and spawns it
#   server_ready       succeeds once it can take a write

all_servers=(couchdb mongodb redis opensearch neo4j)

# select_servers [NAME...] sets the array "selected"; no names means all.
select_servers() {
	local name
	for name; do
		if [[ $name == *" "* || " ${all_servers[*]} " != *" $name "* ]]; then
			echo "unknown server \"$name\": choose from ${all_servers[*]}" >&2
			exit 2
		fi
	done
	selected=("$@")
	(($#)) || selected=("${all_servers[@]}")
}

# variable_of NAME prints the variable that carries the address to tests.
variable_of() { echo "READSIDE_TEST_$1" | tr '[:lower:]' '[:upper:]'; }

# has_address NAME succeeds if that variable is set.
has_address() { [[ -n $(printenv "$(variable_of "$1")") ]]; }

# explain_missing NAME says what is lost without the server, and the way out.
explain_missing() {
	local fate="are SKIPPED"
	[[ ${CI:-} == true ]] && fate="cannot run, which is a failure with CI=true"
	echo "$1 could not be installed, so the $1 suites $fate." >&2
	echo "  To use your own server, set $(variable_of "$1") (see docs/testing.md)." >&2
}
