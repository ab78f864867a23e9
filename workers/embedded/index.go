package embedded

import (
	"database/sql"
	"errors"
	"path/filepath"
)

// In both databases, the status 1 is "running".
const dropPhantoms = `ATTACH ? AS history;
DELETE FROM executions_visibility AS listed INDEXED BY by_status WHERE status = 1 AND NOT EXISTS (
	SELECT 1 FROM history.current_executions
	WHERE shard_id = 1 AND namespace_id = unhex(listed.namespace_id, '-') AND workflow_id = listed.workflow_id
	AND run_id = unhex(listed.run_id, '-') AND status = 1
)`

// mendIndex unlists the workflows that only the index takes to be running. A power cut can take more from one
// database than from the other, and the server would list those for ever.
func mendIndex(dir string) error {
	db, err := sql.Open("sqlite", "file:"+escape(filepath.Join(dir, "visibility.db")))
	if err != nil {
		return err
	}
	_, err = db.Exec(dropPhantoms, filepath.Join(dir, "history.db"))
	return errors.Join(err, db.Close())
}
