#![allow(clippy::unwrap_used)]

mod cache;
mod corpus;
mod facts;
mod fixture;
mod folders;
mod unity_binary;
mod unity_references;
mod unity_rules;
