//! The farm under faults: staged ones by name, seeded random ones, and load.

mod availability;
