//! A distributed build farm for deterministic game asset bundles.
