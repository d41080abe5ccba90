#![allow(clippy::unwrap_used)]

mod cases;
mod chunks;
mod groups;
mod project;
mod properties;
mod reports;
