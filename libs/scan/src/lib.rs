//! Reads a project folder into assets and their references.
