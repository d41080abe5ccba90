//! The native half of the Godot add-on. Games call `bundlefarm.gd`, which mounts what this fetches.

mod class;
mod job;
mod package;
mod settings;

use godot::init::{ExtensionLibrary, gdextension};

struct Extension;

// SAFETY: the library keeps no engine object beyond the life of its class's instances.
#[gdextension]
unsafe impl ExtensionLibrary for Extension {}
