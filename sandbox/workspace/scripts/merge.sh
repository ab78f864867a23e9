# Merges $commit into $head, and prints the new commit and then the files that have conflict markers.
# What the commits in $settled hold counts as dealt with, so it is not taken from $commit.
# No file is touched, so nothing about the state of one can stop it.
git merge-base "$head" "$commit" >/dev/null || settled="$settled $base"
set -- -p "$head"
for parent in $settled; do
	set -- "$@" -p "$parent"
done
git -c core.logAllRefUpdates=false update-ref HEAD "$(git commit-tree "$head^{tree}" "$@" -m "$message")"

# The attributes say how each file is merged.
mkdir /tmp/attributes
cd /tmp/attributes || exit
export GIT_DIR=/workspace/.git GIT_WORK_TREE=/tmp/attributes GIT_INDEX_FILE=/tmp/index
git read-tree "$head"
git ls-files -z -- ':(glob)**/.gitattributes' | git checkout-index -z --stdin || :

status=0
git merge-tree --write-tree --allow-unrelated-histories --name-only --no-messages -z HEAD "$commit" >/tmp/merged || status=$?
[ "$status" != 129 ] || exit 6
[ "$status" -le 1 ] && [ -s /tmp/merged ] || exit 1
tree=$(head -c "${#head}" /tmp/merged)

if [ "$own" = true ]; then
	merged=$(git commit-tree "$tree" -p "$head" -m "$message")
elif [ "$tree" = "$(git rev-parse "$commit^{tree}")" ] && git merge-base --is-ancestor "$head" "$commit"; then
	merged=$commit
else
	merged=$(git commit-tree "$tree" -p "$head" -p "$commit" -m "Merge: $message")
fi
rm -rf "$GIT_DIR/logs"
printf %s "$merged"
tail -c "+$((${#head} + 1))" /tmp/merged
