//! Tests of the whole binary, with a real Postgres and real gRPC.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod support;

mod access;
mod access_walk;
mod build;
mod checkouts;
mod cluster;
mod corpus;
mod errors;
mod faults;
mod godot;
mod healing;
mod housekeeping;
mod local_farm;
mod observability;
mod planning;
mod queue;
mod releases;
mod tls;
mod unityfs;
mod unreal;
