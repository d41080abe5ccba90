//! Writes, reads and compares bundle containers.
