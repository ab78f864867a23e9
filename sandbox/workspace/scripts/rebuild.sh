# Applies the patch on its input to $base, which must give $tree, and prints a commit of that.
export GIT_INDEX_FILE=/tmp/index
[ -z "$base" ] || git read-tree "$base"
git -c core.compression=0 apply --cached --whitespace=nowarn --allow-empty
if [ "$(git write-tree --missing-ok)" != "$tree" ]; then
	echo 'the patch does not give its tree' >&2
	exit 1
fi
set --
for parent in $base $after; do
	set -- "$@" -p "$parent"
done
if [ $# = 2 ] && [ "$(git rev-parse "$base^{tree}")" = "$tree" ]; then
	echo "$base"
else
	git commit-tree "$tree" "$@" -m "$message"
fi
