# Finds or fetches gorun on a host, and becomes it.
#
# This is sent as one line in single quotes, through whatever login shell the user has. So each
# line ends its command, and none has a single quote, a backslash or an exclamation mark.
read -r digest size own || exit 1;
start() { exec "$1" -internal-host; };
verify() { "$1" -internal-verify "$digest" </dev/null; };
ours() { if [ -h "$1" ]; then false; else [ -O "$1" ]; fi; };
set -- "${XDG_CACHE_HOME:-$HOME/.cache}/gorun" "${TMPDIR:-/tmp}/gorun-$(id -u)";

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
  echo "gorun-start: send $(uname -sm)";
  if head -c "$size" >"$part" && [ "$(($(wc -c <"$part")))" = "$size" ] && chmod 700 "$part" && verify "$part"; then
    mv -f "$part" "$cache/$digest/gorun" && start "$cache/$digest/gorun";
  fi;
  rm -f "$part";
  echo "the copy of gorun in $cache does not run; it needs space, leave to execute there, and its libraries (or CGO_ENABLED=0)" >&2;
  exit 1;
done;
echo "cannot copy gorun: neither $1 nor $2 is a folder of this user that can be written" >&2;
exit 1
