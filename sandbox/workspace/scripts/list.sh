# Lists the entries of $start, then an empty field, and then how the index in $agent_index differs from them.
start=${start:-$(git mktree </dev/null)}
git read-tree "$start"
git ls-files -z --stage
printf '\0'
[ -n "$agent_index" ] || exit 0
cp .git/sharedindex.* "$GIT_DIR" 2>/dev/null || :
GIT_INDEX_FILE=$agent_index git diff-index --cached -z --raw --no-abbrev --no-renames --ignore-submodules=none "$start" || exit 3
