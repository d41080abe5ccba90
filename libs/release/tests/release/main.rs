#![allow(clippy::unwrap_used)]

mod engine_layouts;
mod gate;
mod patches;
mod publishing;
mod studio;
