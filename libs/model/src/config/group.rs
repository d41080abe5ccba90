//! `[[group]]`: a studio's own rule for a set of bundles.

mod check;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::values::{check_text, checked_string};
use crate::{
    ChunkId, Compression, Delivery, Folder, Format, Glob, Guard, Platform, Size, Variant, composed,
    is_default, word_enum,
};

checked_string!(GroupName, "group name", |text| check_text(text, 255));
checked_string!(Label, "label", |text| check_text(text, 255));

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    /// Required and unique. It starts the names of the group's bundles.
    #[serde(deserialize_with = "composed_name")]
    pub name: GroupName,
    /// [Patterns](#patterns) of the assets that the group claims. A group needs this, `list` or
    /// both.
    #[serde(default, skip_serializing_if = "is_default")]
    pub include: Vec<Glob>,
    /// A [list file](#list-files) with more to include, relative to the configuration file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub list: Option<String>,
    /// Patterns that the group does not claim. Such an asset can still be pulled in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclude: Vec<Glob>,
    /// `together` (the default) makes `<group>`; `separately`, `<group>/<asset path>`; `by-folder`,
    /// `<group>/<folder>`; `by-type`, `<group>/<type>`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pack: Pack,
    /// Of several groups that match an asset, the highest claims it; 0 by default. A tie is an
    /// error, except between variants on one axis.
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: i64,
    /// `install` (the default), `background` or `on-demand`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delivery: Delivery,
    /// A number, 0 by default, or `"auto"` for an [id per bundle](planning.md#chunks-and-the-lock).
    #[serde(default, skip_serializing_if = "is_default")]
    pub chunk: ChunkRule,
    /// A group, whose bundles become dependencies of this one's. What it or its ancestors hold is
    /// not repeated in this one.
    #[serde(default, deserialize_with = "composed_parent", skip_serializing_if = "is_default")]
    pub parent: Option<GroupName>,
    /// [Labels](optional-content.md#labels-and-patterns) for the assets that the group claims.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Vec<Label>,
    /// A folder that holds all that the group claims. Each asset's address is its path inside it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub address_root: Option<Folder>,
    /// `AXIS=VALUE`, such as `language=fr`. A player has one
    /// [variant](optional-content.md#offer-variants) on each axis.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variant: Option<Variant>,
    /// With `true`, this variant stands in for what the chosen one lacks. Each axis needs one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fallback: bool,
    /// A name in lower case. The group's files are published under `guarded/<name>/`, for a CDN to
    /// [guard](optional-content.md#sell-content). It needs `delivery = "on-demand"`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Option<Guard>,
    /// The name of a builder that makes the bundles instead of a format.
    #[serde(default, skip_serializing_if = "is_default")]
    pub builder: Option<crate::BuilderName>,
    /// For this group's bundles. Shared bundles keep the top-level values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_size: Option<Size>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: Option<Format>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compression: Option<Compression>,
    /// Other values for a [platform](#platforms).
    #[serde(default, skip_serializing_if = "is_default")]
    pub platform: BTreeMap<Platform, GroupOverride>,
}

/// Two names that look the same must not name two bundles.
fn composed_name<'de, D: Deserializer<'de>>(input: D) -> Result<GroupName, D::Error> {
    GroupName::new(&composed(&String::deserialize(input)?)).map_err(de::Error::custom)
}

fn composed_parent<'de, D: Deserializer<'de>>(input: D) -> Result<Option<GroupName>, D::Error> {
    composed_name(input).map(Some)
}

/// `[group.platform.NAME]`: each key given replaces the group's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroupOverride {
    /// With `false`, the group claims nothing on this platform.
    pub enabled: Option<bool>,
    /// As in the group.
    pub include: Option<Vec<Glob>>,
    pub list: Option<String>,
    pub exclude: Option<Vec<Glob>>,
    pub pack: Option<Pack>,
    pub priority: Option<i64>,
    pub delivery: Option<Delivery>,
    pub chunk: Option<ChunkRule>,
    pub max_size: Option<Size>,
    pub format: Option<Format>,
    pub compression: Option<Compression>,
}

impl Group {
    pub(crate) fn apply_override(&mut self, platform: &Platform) {
        let Some(own) = platform.take_from(&mut self.platform) else { return };
        self.include = own.include.unwrap_or(std::mem::take(&mut self.include));
        self.list = own.list.or(self.list.take());
        self.exclude = own.exclude.unwrap_or(std::mem::take(&mut self.exclude));
        self.pack = own.pack.unwrap_or(self.pack);
        self.priority = own.priority.unwrap_or(self.priority);
        self.delivery = own.delivery.unwrap_or(self.delivery);
        self.chunk = own.chunk.unwrap_or(self.chunk);
        self.max_size = own.max_size.or(self.max_size);
        self.format = own.format.or(self.format);
        self.compression = own.compression.or(self.compression);
        if own.enabled == Some(false) {
            (self.include, self.list) = (Vec::new(), None);
        }
    }
}

impl Platform {
    /// Empties `overrides` and returns this platform's, whatever its letter case.
    pub(crate) fn take_from<T>(&self, overrides: &mut BTreeMap<Platform, T>) -> Option<T> {
        let mut all = std::mem::take(overrides).into_iter();
        all.find(|(name, _)| name.as_str().eq_ignore_ascii_case(self.as_str())).map(|(_, own)| own)
    }
}

word_enum!(
    /// How a group's assets are dealt into bundles.
    #[derive(Default)]
    Pack, "packing", {
    #[default]
    Together = "together",
    Separately = "separately",
    ByFolder = "by-folder",
    ByType = "by-type",
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChunkRule {
    Fixed(ChunkId),
    /// An id for each bundle, kept in the lock.
    Auto,
}

impl Default for ChunkRule {
    fn default() -> Self {
        Self::Fixed(ChunkId::INSTALL)
    }
}

impl Serialize for ChunkRule {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fixed(id) => id.serialize(output),
            Self::Auto => output.serialize_str("auto"),
        }
    }
}

impl<'de> Deserialize<'de> for ChunkRule {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ChunkVisitor)
    }
}

struct ChunkVisitor;

impl de::Visitor<'_> for ChunkVisitor {
    type Value = ChunkRule;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"auto\" or a number from 0 to {}", ChunkId::MAX)
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<ChunkRule, E> {
        self.visit_i64(id.try_into().unwrap_or(i64::MAX))
    }

    fn visit_i64<E: de::Error>(self, id: i64) -> Result<ChunkRule, E> {
        let chunk = id.try_into().ok().map(ChunkId).filter(|&id| id <= ChunkId::MAX);
        chunk.map(ChunkRule::Fixed).ok_or(E::invalid_value(de::Unexpected::Signed(id), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<ChunkRule, E> {
        let auto = text.eq_ignore_ascii_case("auto").then_some(ChunkRule::Auto);
        auto.ok_or(E::invalid_value(de::Unexpected::Str(text), &self))
    }
}
