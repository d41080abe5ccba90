//! The farm under faults: staged ones by name, seeded random ones, and load.

mod availability;
mod load;
mod rig;
mod seeded;
mod staged;

/// For the runs that are made longer on demand.
fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |value| value.parse().unwrap())
}
