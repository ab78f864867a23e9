# Takes a bundle, from $bundle, into the git folder $dir. Its history is cut at the commits in $shallow.
export GIT_DIR="$dir" GIT_WORK_TREE=/workspace
git bundle unbundle "$bundle" >/tmp/refs
[ "$bundle" = /dev/stdin ] || rm "$bundle"

if [ "$partial" = true ]; then
	git config remote.origin.promisor true
	for pack in "$dir"/objects/pack/*.pack; do
		: >"${pack%.pack}.promisor"
	done
fi

# A cut hides a commit's parents, so one that another bundle has filled in is dropped.
[ ! -e "$dir/shallow" ] || shallow="$shallow $(cat "$dir/shallow")"
rm -f "$dir/shallow"
: >/tmp/shallow
for cut in $shallow; do
	if git cat-file commit "$cut" | sed -n '/^$/q; s/^parent //p' | git cat-file --batch-check 2>&1 | grep -qv ' commit '; then
		echo "$cut" >>/tmp/shallow
	fi
done
[ ! -s /tmp/shallow ] || sort -u /tmp/shallow >"$dir/shallow"

if [ "$with_refs" = true ]; then
	git update-ref -m 'base commit' HEAD "$commit"
	sed -nE 's,^([0-9a-f]+) (refs/(tags|remotes)/.*),update \2 \1,p' /tmp/refs >/tmp/updates
	if [ -s /tmp/updates ]; then
		git update-ref --stdin </tmp/updates
		git pack-refs --all
	fi
fi
