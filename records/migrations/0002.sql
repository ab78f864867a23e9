-- Format 2 changes no table. Its entries have members that a reader of format 1 would refuse.
-- It adds the projections of mirrors.go, which the migration makes from the others.
SELECT 1;
