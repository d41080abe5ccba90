#![allow(clippy::unwrap_used)]

mod cases;
mod groups;
mod project;
mod properties;
mod reports;
