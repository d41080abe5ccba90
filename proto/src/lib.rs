//! The farm's gRPC protocol: generated code, and conversions to and from the model.

mod changes;
mod connection;
mod convert;
mod entries;
mod segment_encoding;
mod segments;
mod trace;

pub use connection::{
    ALLOW_HTTP, AdminClient, Connection, ConnectionError, Credentials, FarmClient, Transport,
    WorkClient, describe, hint_of, is_unreachable, with_hint,
};
pub use convert::{Malformed, required};
pub use entries::{decode_entries, encode_entries};
pub use segment_encoding::encode_segment;
pub use segments::{decode_segment, segment_ranges, to_segment};
pub use trace::{TRACE_HEADER, continue_trace, current_trace};

#[allow(clippy::large_enum_variant, clippy::doc_overindented_list_items)]
pub mod v1 {
    tonic::include_proto!("bundlefarm.v1");
}

/// Rises when the commands or workers of earlier releases lack something that the farm counts on.
pub const PROTOCOL: u32 = 2;
/// Every call states its [`PROTOCOL`] here. One that does not has the first.
pub const PROTOCOL_HEADER: &str = "bundlefarm-protocol";

/// For the reflection service.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// What a sender aims for when it spreads a list or a file over messages.
pub const PAGE_BYTES: usize = 1 << 20;
pub const DIGESTS_PER_PAGE: usize = PAGE_BYTES / 34;
pub const MAX_DOWNLOADS_PER_CALL: usize = 1000;

/// The largest message to or from a submitter. One asset's references must fit.
pub const MAX_FARM_MESSAGE_BYTES: usize = 64 << 20;
/// The largest message to or from a worker. One bundle's list of entries must fit.
pub const MAX_WORK_MESSAGE_BYTES: usize = 1 << 30;
/// HTTP/2 flow control. The default of 64 KiB would throttle uploads and downloads.
pub const WINDOW_BYTES: u32 = 4 << 20;
