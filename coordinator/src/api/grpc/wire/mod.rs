//! Conversions between the domain's values and messages.

mod access;
mod builds;
mod collection;
mod compare;
mod doctor;
pub mod history;
mod imports;
mod intake;
mod patches;
mod queue;
mod quotas;
mod releases;
mod sources;
mod verdicts;
mod webhooks;
mod workers;
