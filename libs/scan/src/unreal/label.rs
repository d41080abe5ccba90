//! A PrimaryAssetLabel's settings, which are tagged properties of its export.

use serde::{Deserialize, Serialize};

use super::layout::package_of;
use super::names::{Name, Names};
use super::reader::{Reader, Result};
use super::rules::{EngineCookRule, Rules};
use super::summary::{Summary, Version};

#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    pub rules: Rules,
    pub labels_folder: bool,
    pub is_runtime: bool,
    /// Package names.
    pub explicit: Vec<String>,
    pub collection: Option<String>,
}

struct Property<'a> {
    name: Name<'a>,
    /// A bool's value is in its tag.
    is_true: bool,
    value: Reader<'a>,
}

struct Properties<'a> {
    version: Version,
    names: &'a Names<'a>,
    /// The package of each entry in the list that soft paths point into.
    soft_paths: Vec<Name<'a>>,
}

pub(super) fn read(file: &[u8], summary: &Summary, object: &str) -> Result<Label> {
    let (version, names) = (summary.opening.version, &Names::read(file, &summary.opening)?);
    let soft_paths = summary.soft_paths.read(file, |reader| {
        let package = names.next(reader)?;
        reader.skip(8)?;
        reader.skip_string().map(|()| package)
    })?;
    let properties = Properties { version, names, soft_paths };
    let reader = &mut export(file, summary, names, object)?;
    properties.skip_extension(reader, version.ue5 >= 1011, 1)?;

    // A value that equals the class's default is not saved.
    let mut label = Label {
        rules: Rules { priority: 0, recursive: false, ..Rules::UNSET },
        labels_folder: false,
        is_runtime: false,
        explicit: Vec::new(),
        collection: None,
    };
    while let Some(Property { name, is_true, mut value }) = properties.next(reader)? {
        if name.is("Rules") {
            properties.rules(&mut value, &mut label.rules)?;
        } else if name.is("bLabelAssetsInMyDirectory") {
            label.labels_folder = is_true;
        } else if name.is("bIsRuntimeLabel") {
            label.is_runtime = is_true;
        } else if name.is("ExplicitAssets") || name.is("ExplicitBlueprints") {
            label.explicit.extend(value.list(|item| properties.soft_package(item))?);
        } else if name.is("AssetCollection")
            && let Some(mut field) = properties.next(&mut value)?
        {
            label.collection = Some(names.next_text(&mut field.value)?).filter(|it| it != "None");
        }
    }
    Ok(label)
}

/// The data of the top-level export with this name.
fn export<'a>(
    file: &'a [u8],
    summary: &Summary,
    names: &Names,
    object: &str,
) -> Result<Reader<'a>> {
    let Version { ue4, ue5, .. } = summary.opening.version;
    let reader = &mut Reader::at(file, summary.exports.offset);
    if ue4 < 511 {
        return Err(reader.damaged("it is a label from an engine that had no labels"));
    }
    for _ in 0..summary.exports.count {
        reader.skip(12)?; // Class, superclass and template.
        let (outer, name) = (reader.i32()?, names.next_text(reader)?);
        reader.skip(4)?;
        let [size, offset] =
            [reader.u64()?, reader.u64()?].map(|it| it.try_into().unwrap_or(usize::MAX));
        if outer == 0 && name.eq_ignore_ascii_case(object) {
            return Reader::at(file, offset).section(size);
        }
        reader.skip(44)?;
        for (present, length) in
            [(ue5 < 1005, 16), (ue5 >= 1006, 4), (ue5 >= 1003, 4), (ue5 >= 1010, 16)]
        {
            reader.skip_if(present, length)?;
        }
    }
    Err(reader.damaged(format_args!("it has no export for its label {object:?}")))
}

impl<'a> Properties<'a> {
    fn next(&self, reader: &mut Reader<'a>) -> Result<Option<Property<'a>>> {
        let name = self.names.next(reader)?;
        if name.is("None") {
            return Ok(None);
        }
        let (size, is_true) = match self.version.ue5 {
            1012.. => self.tag_with_type_tree(reader)?,
            _ => self.flat_tag(reader)?,
        };
        Ok(Some(Property { name, is_true, value: reader.section(size)? }))
    }

    fn tag_with_type_tree(&self, reader: &mut Reader) -> Result<(usize, bool)> {
        let mut nodes_left = 1_usize;
        while nodes_left > 0 {
            reader.skip(8)?;
            nodes_left = (nodes_left - 1).saturating_add(reader.size()?);
        }
        let (size, flags) = (reader.size()?, reader.u8()?);
        reader.skip_if(flags & 0x01 != 0, 4)?; // Array index.
        reader.skip_if(flags & 0x02 != 0, 16)?; // Guid.
        self.skip_extension(reader, flags & 0x04 != 0, 5)?;
        Ok((size, flags & 0x10 != 0))
    }

    fn flat_tag(&self, reader: &mut Reader) -> Result<(usize, bool)> {
        let (kind, size) = (self.names.next(reader)?, reader.size()?);
        reader.skip(4)?; // Array index.
        let is_true = kind.is("BoolProperty") && reader.u8()? != 0;
        let names_one_type =
            ["ByteProperty", "EnumProperty", "ArrayProperty", "SetProperty", "OptionalProperty"];
        reader.skip_if(names_one_type.iter().any(|word| kind.is(word)), 8)?;
        reader.skip_if(kind.is("MapProperty"), 16)?;
        reader.skip_if(kind.is("StructProperty"), 24)?;
        let has_guid = reader.u8()? != 0;
        reader.skip_if(has_guid, 16)?;
        self.skip_extension(reader, self.version.ue5 >= 1011, 5)?;
        Ok((size, is_true))
    }

    /// A byte of flags, one of which announces `length` bytes about overriding.
    fn skip_extension(&self, reader: &mut Reader, present: bool, length: usize) -> Result<()> {
        let overrides = present && reader.u8()? & 0x02 != 0;
        reader.skip_if(overrides, length)
    }

    fn rules(&self, reader: &mut Reader<'a>, rules: &mut Rules) -> Result<()> {
        while let Some(Property { name, is_true, mut value }) = self.next(reader)? {
            if name.is("Priority") {
                rules.priority = value.i32()?;
            } else if name.is("ChunkId") {
                rules.chunk = value.i32()?;
            } else if name.is("bApplyRecursively") {
                rules.recursive = is_true;
            } else if name.is("CookRule") {
                let word = self.names.next_text(&mut value)?;
                rules.cook = EngineCookRule::parse(&word)
                    .ok_or_else(|| value.damaged(format_args!("{word:?} is no known cook rule")))?;
            }
        }
        Ok(())
    }

    fn soft_package(&self, reader: &mut Reader) -> Result<String> {
        if !self.soft_paths.is_empty() {
            let listed = self.soft_paths.get(reader.size()?);
            let package = listed.ok_or_else(|| reader.damaged("a soft path is not in its list"))?;
            return self.names.spell(*package, reader);
        } else if self.version.ue4 < 514 {
            return Ok(package_of(&reader.string()?).to_owned());
        }
        let path = self.names.next_text(reader)?;
        reader.skip_if(self.version.ue5 >= 1007, 8)?; // The asset's name.
        reader.skip_string()?;
        Ok(package_of(&path).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Real labels are at hand for one engine only, but any export is laid out as a label's is.
    #[test]
    #[ignore = "needs the corpus"]
    fn the_properties_of_real_blueprints_are_walked_to_their_end() {
        let versions =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/corpus/unreal/versions");
        for engine in (416..=427).chain(50..=56) {
            let path = format!("{versions}/UE{engine}/Content/DirectCycle/DirectCycleA.uasset");
            let file = std::fs::read(&path).unwrap();
            for object in ["DirectCycleA", "Default__DirectCycleA_C", "DirectCycleA_C"] {
                let label = read(&file, &Summary::read(&file).unwrap(), object);
                assert!(label.is_ok(), "{path}: {object}: {:?}", label.err());
            }
        }
    }
}
