//! The update client and the loader behind a C ABI. `include/bundlefarm.h` is generated from here,
//! and its opening comment has the rules for every pointer.

#![allow(unsafe_code, clippy::missing_safety_doc)]

mod client;
mod config;
mod credentials;
mod loader;
mod observer;
mod package;
mod status;
mod text;
