//! From a project to its bundles.

mod build;
mod checkouts;
mod checks;
mod corpus;
mod errors;
mod gates;
mod layouts;
mod partial_checkouts;
mod planning;
mod scale;
