//! Tests of the whole binary, with a real Postgres and real gRPC.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod support;

mod access;
mod access_walk;
mod build;
mod builder_cluster;
mod builders;
mod checkouts;
mod cluster;
mod collection;
mod compatibility;
mod corpus;
mod dashboard;
mod diff;
mod errors;
mod faults;
mod gates;
mod godot;
mod healing;
mod housekeeping;
mod import;
mod integrations;
mod json_shapes;
mod kubernetes;
mod layouts;
mod local_farm;
mod manual;
mod observability;
mod planning;
mod queue;
mod releases;
mod scale;
mod stability;
mod tls;
mod traces;
mod unityfs;
mod unreal;
mod verification;
