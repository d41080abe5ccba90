//! The farm's gRPC protocol.
