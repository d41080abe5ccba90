//! `project.binary`: the project settings as an export writes them.

use bundlefarm_model::{OBJECT_CLASS, ProjectSettings};
use serde_json::{Map, Value};

use super::{Fault, Fields, MAX_DEPTH};

type Input<'a> = Fields<&'a [u8]>;

/// In a value's header: numbers have 64 bits, or an object is only its id.
const WIDE: u32 = 1 << 16;

/// `offset` is where the file lies in its pack.
pub(super) fn parse(bytes: &[u8], offset: u64, major: u32) -> Result<ProjectSettings, Fault> {
    let mut input = Fields::new(bytes, "project.binary", offset, bytes.len() as u64);
    if input.array()? != *b"ECFG" {
        return Err(input.damaged("lacks its mark"));
    }
    let settings = 0..input.u32()?;
    let setting = |_| {
        let length = input.u32()?;
        let (name, length) = (input.name(length.into())?, input.u32()?);
        let encoded = input.bytes(length.into())?;
        // Each value has its length, so one of another type costs only its own comparison.
        let value = value(&mut Fields::new(&encoded[..], "", 0, length.into()), major, 0);
        Ok((name, value.unwrap_or_default()))
    };
    settings.map(setting).collect()
}

#[derive(Clone, Copy)]
enum Shape {
    Null,
    Bool,
    Int,
    Real,
    Text,
    Ints(u32),
    Reals(u32),
    Object,
    Dictionary,
    Array,
    /// Of numbers or texts, with this many to an element.
    Packed(&'static Shape, u32),
}

/// The engine's variant types that settings use, by number.
fn shape(major: u32, number: u8) -> Option<Shape> {
    use Shape::*;
    Some(match (major, number) {
        (_, 0) => Null,
        (_, 1) => Bool,
        (_, 2) => Int,
        (_, 3) => Real,
        (_, 4) | (4, 21) => Text,
        (_, 5) => Reals(2),
        (3, 7) | (4, 9) => Reals(3),
        (3, 6 | 9 | 10 | 14) | (4, 7 | 12 | 14 | 15 | 20) => Reals(4),
        (4, 6) => Ints(2),
        (4, 10) => Ints(3),
        (4, 8 | 13) => Ints(4),
        (3, 17) | (4, 24) => Object,
        (3, 18) | (4, 27) => Dictionary,
        (3, 19) | (4, 28) => Array,
        (3, 21) | (4, 30) => Packed(&Int, 1),
        (3, 22) | (4, 32) => Packed(&Real, 1),
        (3, 23) | (4, 34) => Packed(&Text, 1),
        (3, 24) | (4, 35) => Packed(&Real, 2),
        (3, 26) | (4, 37) => Packed(&Real, 4),
        _ => return None,
    })
}

fn value(input: &mut Input, major: u32, depth: u32) -> Option<Value> {
    let header = input.u32().ok().filter(|_| depth < MAX_DEPTH)?;
    let shape = shape(major, header as u8)?;
    let inner = |input: &mut Input| value(input, major, depth + 1);
    Some(match shape {
        Shape::Ints(count) => scalars(input, Shape::Int, header, count)?,
        Shape::Reals(count) => scalars(input, Shape::Real, header, count)?,
        Shape::Packed(&element, width) => {
            let count = input.u32().ok()?.checked_mul(width)?;
            scalars(input, element, header, count)?
        }
        Shape::Object if header & WIDE == 0 => match text(input)? {
            class if class.is_empty() => Value::Null,
            class => {
                let mut object = Map::from_iter([(OBJECT_CLASS.to_owned(), class.into())]);
                for _ in 0..input.u32().ok()? {
                    object.insert(text(input)?, inner(input)?);
                }
                object.into()
            }
        },
        Shape::Dictionary => {
            let mut map = Map::new();
            for _ in 0..length(input, [header >> 16, header >> 18])? {
                map.insert(super::text_settings::key_of(inner(input)?), inner(input)?);
            }
            map.into()
        }
        Shape::Array => {
            (0..length(input, [header >> 16, 0])?).map(|_| inner(input)).collect::<Option<_>>()?
        }
        _ => scalar(input, shape, header)?,
    })
}

/// Of a container. A typed one first names the types of its contents, by number or by name.
fn length(input: &mut Input, kinds: [u32; 2]) -> Option<u32> {
    for kind in kinds {
        match kind & 3 {
            0 => {}
            1 => _ = input.u32().ok()?,
            _ => _ = text(input)?,
        }
    }
    Some(input.u32().ok()? & i32::MAX as u32)
}

fn scalars(input: &mut Input, shape: Shape, header: u32, count: u32) -> Option<Value> {
    (0..count).map(|_| scalar(input, shape, header)).collect()
}

fn scalar(input: &mut Input, shape: Shape, header: u32) -> Option<Value> {
    Some(match (shape, header & WIDE != 0) {
        (Shape::Null, _) => Value::Null,
        (Shape::Bool, _) => (input.u32().ok()? != 0).into(),
        (Shape::Int, false) => input.i32().ok()?.into(),
        (Shape::Int, true) => input.i64().ok()?.into(),
        (Shape::Real, false) => f32::from_bits(input.u32().ok()?).into(),
        (Shape::Real, true) => f64::from_bits(input.u64().ok()?).into(),
        (Shape::Text, _) => text(input)?.into(),
        _ => return None,
    })
}

fn text(input: &mut Input) -> Option<String> {
    let length = input.u32().ok()?;
    let bytes = input.bytes(length.into()).ok()?;
    input.align(0, 4).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
}
