//! Content-addressed objects and source packs in an object store.
