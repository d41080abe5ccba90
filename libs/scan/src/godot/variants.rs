//! The body of a binary resource: its built-in resources, of whose values only strings matter.

use std::io::Read;

use bundlefarm_model::{AssetPath, MAX_PATH_BYTES};

use super::binary::Fields;
use super::parse::Parsed;
use super::statements::MAX_TEXT;
use super::{links, properties};
use crate::error::ParseError;

/// Marks a name that stands in place, and an array that is shared.
const TOP_BIT: u32 = 1 << 31;

pub(super) struct Body<'a, R> {
    pub path: &'a AssetPath,
    pub fields: Fields<R>,
    /// Of properties, by their numbers.
    pub names: Vec<String>,
    pub format: u32,
    /// How many bytes a real number has.
    pub real: u64,
}

impl<R: Read> Body<'_, R> {
    /// Starts at the table of built-in resources.
    pub fn read(mut self, parsed: &mut Parsed) -> Result<(), ParseError> {
        let mut starts = Vec::new();
        for _ in 0..self.fields.u32()? {
            self.fields.string()?;
            starts.push(u64::from_le_bytes(self.fields.bytes()?));
        }
        starts.sort_unstable();
        self.fields.leave_header();
        for start in starts {
            self.fields.skip_to(start)?;
            let class = self.fields.string()?;
            for _ in 0..self.fields.u32()? {
                let key = self.name()?;
                self.value((&class, &key), parsed)?;
            }
        }
        Ok(())
    }

    fn name(&mut self) -> Result<String, ParseError> {
        match self.fields.u32()? {
            number if number & TOP_BIT == 0 => {
                Ok(self.names.get(number as usize).cloned().unwrap_or_default())
            }
            length => self.fields.text_or_skip(length & !TOP_BIT, MAX_PATH_BYTES),
        }
    }

    /// Containers only add to the number of values that are left, so nesting costs nothing.
    fn value(&mut self, property: (&str, &str), parsed: &mut Parsed) -> Result<(), ParseError> {
        let (real, mut left) = (self.real, 1_u64);
        while left > 0 {
            left -= 1;
            let kind = self.fields.u32()?;
            let mut count = || self.fields.u32().map(u64::from);
            let size = match kind {
                // Nil, input event, callable, signal.
                1 | 25 | 42 | 43 => 0,
                // Bool, int, RID; int64, double, Vector2i; Vector3i; Color, Rect2i, Vector4i.
                2 | 3 | 23 => 4,
                40 | 41 | 45 => 8,
                47 => 12,
                20 | 46 | 51 => 16,
                // Float, then vectors, boxes and matrices of them.
                4 => real,
                10 => 2 * real,
                12 => 3 * real,
                11 | 13 | 14 | 50 => 4 * real,
                15 | 18 => 6 * real,
                16 => 9 * real,
                17 => 12 * real,
                52 => 16 * real,
                // Packed arrays.
                31 => count()?.next_multiple_of(4),
                32 | 33 => count()? * 4,
                48 | 49 => count()? * 8,
                36 => count()? * 16,
                37 => count()? * 2 * real,
                35 => count()? * 3 * real,
                53 => count()? * 4 * real,
                // Dictionary, array.
                26 | 30 => {
                    let items = count()? & u64::from(!TOP_BIT);
                    left = left.saturating_add(if kind == 26 { 2 * items } else { items });
                    0
                }
                // String, string name, packed strings.
                5 | 44 | 34 => {
                    for _ in 0..if kind == 34 { count()? } else { 1 } {
                        self.string(property, parsed)?;
                    }
                    0
                }
                22 => self.node_path().map(|()| 0)?,
                24 => self.object(parsed).map(|()| 0)?,
                _ => return Err(self.fields.bad_field(&format!("has a value of type {kind}"))),
            };
            self.fields.skip(size)?;
        }
        Ok(())
    }

    fn string(&mut self, property: (&str, &str), parsed: &mut Parsed) -> Result<(), ParseError> {
        let is_code = properties::WITH_CODE.contains(&property.1);
        let length = self.fields.u32()?;
        let text =
            self.fields.text_or_skip(length, if is_code { MAX_TEXT } else { MAX_PATH_BYTES })?;
        properties::read(self.path, property, &text, parsed);
        Ok(())
    }

    fn node_path(&mut self) -> Result<(), ParseError> {
        let mut count = || self.fields.bytes().map(|it| u32::from(u16::from_le_bytes(it)));
        let (names, subnames) = (count()?, count()? & 0x7fff);
        (0..names + subnames + u32::from(self.format < 3)).try_for_each(|_| self.name().map(drop))
    }

    fn object(&mut self, parsed: &mut Parsed) -> Result<(), ParseError> {
        match self.fields.u32()? {
            0 => Ok(()),
            // Old files name an external resource in place.
            1 => {
                let (_class, target) = (self.fields.string()?, self.fields.string()?);
                parsed.references.extend(links::hard(self.path, [&*target]));
                Ok(())
            }
            2 | 3 => self.fields.skip(4),
            kind => Err(self.fields.bad_field(&format!("has an object of kind {kind}"))),
        }
    }
}
