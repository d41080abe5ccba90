#![allow(clippy::unwrap_used)]

mod engine_layouts;
mod patches;
mod publishing;
mod studio;
