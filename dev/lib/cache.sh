# shellcheck shell=bash
# Installs programs once, into a cache outside the checkout.

if [[ -n ${READSIDE_DEV_CACHE:-} ]]; then
	cache=$READSIDE_DEV_CACHE
elif ((EUID == 0)); then
	# OpenSearch refuses root and runs as nobody, who cannot read root's home.
	cache=/var/cache/readside
else
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/readside
fi
[[ $cache == /* ]] || cache=$PWD/$cache

# install_once PREFIX COMMAND... runs COMMAND to fill PREFIX, unless an earlier
# run finished. A conda prefix cannot be renamed into place, so a marker written
# last is what tells a whole install from an interrupted one.
install_once() (
	prefix=$1
	shift
	[[ -e $prefix/.installed ]] && return
	umask 022
	mkdir -p "$cache" || return
	if command -v flock >/dev/null; then
		exec 9>"$prefix.lock" && flock 9 || return
		[[ -e $prefix/.installed ]] && return
	fi
	echo "installing $prefix" >&2
	rm -rf "$prefix" || return
	if ! "$@" >"$prefix.log" 2>&1; then
		tail -n 20 "$prefix.log" >&2
		return 1
	fi
	touch "$prefix/.installed"
)

# conda_create PREFIX PACKAGE=VERSION installs a package from conda-forge.
conda_create() {
	local client
	for client in micromamba mamba conda; do
		if command -v "$client" >/dev/null; then
			"$client" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2"
			return
		fi
	done
	echo "none of micromamba, mamba and conda is on PATH" >&2
	return 1
}
