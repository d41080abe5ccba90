//! Cutting a snapshot into segments that stay the same while their assets do.

use std::ops::Range;

use bundlefarm_model::{Asset, Digest};
use prost::Message;

use crate::convert::convert_each;
use crate::{Malformed, v1};

/// Files and references in one segment, at which it ends early to keep its message small.
const MAX_WEIGHT: usize = 10_000;

/// A segment ends after about one path in 256, chosen by the path's hash, so that adding or
/// removing an asset changes one segment and moves no other boundary.
pub fn segment_ranges(sorted: &[Asset]) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut weight) = (Vec::new(), 0, 0);
    for (end, asset) in (1..).zip(sorted) {
        weight += 1 + asset.files.len() + asset.references.len();
        let boundary = Digest::of(asset.path.as_str().as_bytes()).0[0] == 0;
        if boundary || weight >= MAX_WEIGHT || end == sorted.len() {
            ranges.push(start..end);
            (start, weight) = (end, 0);
        }
    }
    ranges
}

pub fn to_segment(assets: &[Asset]) -> Result<v1::Segment, serde_json::Error> {
    Ok(v1::Segment { assets: assets.iter().map(TryInto::try_into).collect::<Result<_, _>>()? })
}

/// The assets that [`encode_segment`](crate::encode_segment) wrote. None if it is no segment.
pub fn decode_segment(body: &[u8]) -> Result<Option<Vec<Asset>>, Malformed> {
    let assets = |segment: v1::Segment| convert_each(segment.assets, Asset::try_from);
    v1::Segment::decode(body).ok().map(assets).transpose()
}

#[cfg(test)]
mod tests {
    use bundlefarm_model::{
        AssetKey, AssetType, EdgeKind, Facts, FileRole, Guid, Reference, SourceFile,
    };

    use super::*;

    fn asset(number: u32) -> Asset {
        let path = format!("Assets/{number:05}.png");
        let file = |path: &str, role| SourceFile {
            path: path.parse().unwrap(),
            role,
            digest: Digest::of(path.as_bytes()),
            size: 9,
            lfs_pointer: true,
        };
        Asset {
            path: path.parse().unwrap(),
            asset_type: AssetType::Texture,
            key: Some(AssetKey::Guid(Guid([1; 16]))),
            ships: true,
            files: vec![file(&path, FileRole::Source), file("x.meta", FileRole::Sidecar)],
            references: vec![Reference {
                key: Some(AssetKey::Name("uid://a".into())),
                path: "b".parse().ok(),
                kind: EdgeKind::Soft,
                may_be_outside: true,
            }],
            facts: Facts { image_size: Some((3, 4)), ..Facts::default() },
        }
    }

    #[test]
    fn an_asset_survives_the_wire() {
        let sent = to_segment(&[asset(1)]).unwrap().assets.remove(0);
        assert_eq!(Asset::try_from(sent).unwrap(), asset(1));
    }

    #[test]
    fn the_direct_encoding_is_that_of_the_messages() {
        let bare = Asset {
            key: None,
            ships: false,
            files: Vec::new(),
            facts: Facts::default(),
            ..asset(0)
        };
        let mut assets = vec![bare];
        // Lengths on both sides of one and two bytes, at every depth.
        for length in (0..300).chain(16_200..16_400) {
            let mut asset = asset(length as u32);
            asset.files[0] =
                SourceFile { size: length as u64, lfs_pointer: false, ..asset.files[0].clone() };
            let key = Some(AssetKey::Name("n".repeat(length).into()));
            asset.references.push(Reference {
                key,
                path: None,
                kind: EdgeKind::Hard,
                may_be_outside: false,
            });
            asset.references.push(Reference { key: None, ..asset.references[0].clone() });
            assets.push(asset);
        }
        let mut direct = Vec::new();
        crate::encode_segment(&assets, &mut direct).unwrap();
        assert!(direct == prost::Message::encode_to_vec(&to_segment(&assets).unwrap()));
    }

    #[test]
    fn a_new_first_asset_changes_one_segment() {
        let assets: Vec<_> = (0..3000).map(asset).collect();
        let segments = |assets: &[Asset]| -> Vec<Vec<Asset>> {
            segment_ranges(assets).into_iter().map(|range| assets[range].to_vec()).collect()
        };
        let (before, after) = (segments(&assets[1..]), segments(&assets));
        assert!(before.len() > 5);
        assert_eq!(after.concat(), assets);
        assert_eq!(after.iter().filter(|segment| !before.contains(segment)).count(), 1);
    }
}
