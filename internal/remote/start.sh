# Finds or fetches gorun on a host, and becomes it.
#
# This is sent as one line in single quotes, through whatever login shell the user has. So each
# line ends its command, and none has a single quote, a backslash or an exclamation mark.
read -r digest size files own || exit 1;

# Go raises the limit on open files for itself, and gives its children the one that it began with.
# So this limit alone must be set before gorun starts.
limit() { [ "$files" = - ] || ulimit -S -n "$files" || ulimit -S -n "$(ulimit -H -n)"; };
start() { limit 2>/dev/null; exec "$1" -internal-host; };
verify() { "$1" -internal-verify "$digest" </dev/null; };
ours() { if [ -h "$1" ]; then false; else [ -O "$1" ]; fi; };
set -- "${XDG_CACHE_HOME:-$HOME/.cache}/gorun" "${TMPDIR:-/tmp}/gorun-$(id -u)";
[ "${TMPDIR:-/tmp}" = /tmp ] || set -- "$@" "/tmp/gorun-$(id -u)";

# The folder is touched, since entries are pruned by the time of their last use.
for cache in "$@"; do
  if ours "$cache" && [ -x "$cache/$digest/gorun" ]; then touch -c "$cache/$digest" 2>/dev/null; start "$cache/$digest/gorun"; fi;
done;

# The same path may hold the same file, but a file of another user is not run to find out.
if [ -x "$own" ] && { [ -O "$own" ] || [ -n "$(find "$own" -prune -user 0)" ]; } && verify "$own" >/dev/null 2>&1; then
  start "$own";
fi;

for cache in "$@"; do
  part="$cache/$digest/.part-$(uname -n)-$$";
  (umask 077; mkdir -p "$cache" && ours "$cache" && chmod 700 "$cache" && mkdir -p "$cache/$digest" && : >"$part") 2>/dev/null || continue;
  # On a noexec file system, no file passes for executable.
  if chmod 700 "$part" && [ -x "$part" ]; then
    echo "gorun-start: send $(uname -sm)";
    # What does not fit is read all the same, so that the next folder gets a whole copy.
    head -c "$size" | { cat >"$part" || cat >/dev/null; };
    if [ "$(($(wc -c <"$part")))" = "$size" ] && verify "$part"; then
      mv -f "$part" "$cache/$digest/gorun" && start "$cache/$digest/gorun";
    fi;
  fi;
  rm -f "$part";
  echo "a copy of gorun in $cache does not run; it needs space, leave to execute there, and its libraries (or CGO_ENABLED=0)" >&2;
done;
echo "cannot copy gorun: it needs a folder of this user that can hold and run it, and tried $*" >&2;
exit 1
