//! A segment's encoding, straight from the model. Every build hashes every segment, and making
//! the messages first would take most of that time.

use bundlefarm_model::{Asset, AssetKey, AssetPath, Facts};
use prost::encoding::{WireType, encode_varint, encoded_len_varint};

/// Appends what [`to_segment`](crate::to_segment) would encode as.
pub fn encode_segment(assets: &[Asset], out: &mut Vec<u8>) -> Result<(), serde_json::Error> {
    for asset in assets {
        let has_facts = asset.facts != Facts::default();
        let facts = if has_facts { serde_json::to_string(&asset.facts)? } else { String::new() };
        message(out, 1, |out| encode_asset(asset, &facts, out));
    }
    Ok(())
}

fn encode_asset(asset: &Asset, facts: &str, out: &mut Vec<u8>) {
    text(out, 1, asset.path.as_str());
    text(out, 2, asset.asset_type.as_str());
    key(out, 3, asset.key.as_ref());
    number(out, 4, asset.ships.into());
    for file in &asset.files {
        message(out, 5, |out| {
            text(out, 1, if file.path == asset.path { "" } else { file.path.as_str() });
            text(out, 2, file.role.as_str());
            bytes(out, 3, &file.digest.0);
            number(out, 4, file.size);
            number(out, 5, file.lfs_pointer.into());
        });
    }
    for reference in &asset.references {
        message(out, 6, |out| {
            key(out, 1, reference.key.as_ref());
            text(out, 2, reference.path.as_ref().map_or("", AssetPath::as_str));
            text(out, 3, reference.kind.as_str());
            number(out, 4, reference.may_be_outside.into());
        });
    }
    text(out, 7, facts);
}

fn key(out: &mut Vec<u8>, field: u8, key: Option<&AssetKey>) {
    match key {
        Some(AssetKey::Guid(guid)) => message(out, field, |out| bytes(out, 1, &guid.0)),
        Some(AssetKey::Name(name)) => message(out, field, |out| bytes(out, 2, name.as_bytes())),
        None => {}
    }
}

/// Leaves one byte for the length, which is nearly always enough.
#[inline]
fn message(out: &mut Vec<u8>, field: u8, fill: impl FnOnce(&mut Vec<u8>)) {
    out.extend([field << 3 | WireType::LengthDelimited as u8, 0]);
    let start = out.len();
    fill(out);
    let (end, length) = (out.len(), (out.len() - start) as u64);
    if length < 0x80 {
        out[start - 1] = length as u8;
    } else {
        let more = encoded_len_varint(length) - 1;
        out.resize(end + more, 0);
        out.copy_within(start..end, start + more);
        encode_varint(length, &mut &mut out[start - 1..]);
    }
}

#[inline]
fn bytes(out: &mut Vec<u8>, field: u8, value: &[u8]) {
    message(out, field, |out| out.extend_from_slice(value));
}

#[inline]
fn text(out: &mut Vec<u8>, field: u8, value: &str) {
    if !value.is_empty() {
        bytes(out, field, value.as_bytes());
    }
}

#[inline]
fn number(out: &mut Vec<u8>, field: u8, value: u64) {
    if value != 0 {
        out.push(field << 3 | WireType::Varint as u8);
        encode_varint(value, out);
    }
}
