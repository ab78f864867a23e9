-- Format 2 changes no table. Its entries have members that a reader of format 1 would refuse.
SELECT 1;
