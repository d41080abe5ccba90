//! The output for each engine, read by the engine or an independent reader.

mod catalogs;
mod godot;
mod own_engine;
mod unityfs;
mod unreal;
