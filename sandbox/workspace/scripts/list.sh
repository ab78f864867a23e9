# Lists the entries of $start, then an empty field, and then how the index in $agent_index differs from them.
# A path that it marks skip-worktree is listed with the status S.
start=${start:-$(git mktree </dev/null)}
git read-tree "$start"
git ls-files -z --stage
printf '\0'
[ -n "$agent_index" ] || exit 0
cp .git/sharedindex.* "$GIT_DIR" 2>/dev/null || :
GIT_INDEX_FILE=$agent_index git diff-index --cached -z --raw --no-abbrev --no-renames --ignore-submodules=none "$start" || exit 3
GIT_INDEX_FILE=$agent_index git -c core.sparseCheckout=true -c sparse.expectFilesOutsideOfPatterns=true ls-files -z -t | sed -zn 's/^S /:0 0 0 0 S\x00/p'
