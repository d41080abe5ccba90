//! Turns an asset graph and rules into bundles.
