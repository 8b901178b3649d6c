-- For the time of a version's commit, and for deleting a version or a binary that nothing names.
CREATE INDEX stored_builds_by_build ON stored_builds (build_id);
CREATE INDEX sources_by_binary_alone ON sources (binary_id);
