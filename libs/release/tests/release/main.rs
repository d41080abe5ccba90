#![allow(clippy::unwrap_used)]

mod behind;
mod engine_layouts;
mod gate;
mod guards;
mod hotfixes;
mod optional_content;
mod patches;
mod prune;
mod publishing;
mod rollouts;
mod studio;
