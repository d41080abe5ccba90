//! Sizes as people write them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::InvalidValue;

/// A number of bytes. The configuration may give it with a unit, as in `"20 MiB"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.2}", bytesize::ByteSize(self.0).display().iec()))
    }
}

impl std::str::FromStr for Size {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let wrong =
            |_| InvalidValue::new("size", text, "is neither bytes nor a size such as 20MiB");
        text.trim().parse().map(|size: bytesize::ByteSize| Self(size.0)).map_err(wrong)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(SizeVisitor)
    }
}

struct SizeVisitor;

impl de::Visitor<'_> for SizeVisitor {
    type Value = Size;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number of bytes, or a size such as \"20 MiB\"")
    }

    fn visit_u64<E: de::Error>(self, bytes: u64) -> Result<Size, E> {
        Ok(Size(bytes))
    }

    fn visit_i64<E: de::Error>(self, bytes: i64) -> Result<Size, E> {
        let negative = |_| E::invalid_value(de::Unexpected::Signed(bytes), &self);
        bytes.try_into().map(Size).map_err(negative)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Size, E> {
        text.parse().map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

/// A change of size, shown with its sign.
#[derive(Debug, Clone, Copy)]
pub struct Growth(pub i64);

impl Growth {
    pub fn between(old: u64, new: u64) -> Self {
        Self(new.wrapping_sub(old) as i64)
    }
}

impl std::fmt::Display for Growth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = ["-", "", "+"][(self.0.signum() + 1) as usize];
        write!(f, "{sign}{}", Size(self.0.unsigned_abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_shown_in_binary_units_with_two_decimals() {
        let shown = [0, 1023, 1024, 22_487, 1 << 20, 3 << 29].map(|it| Size(it).to_string());
        assert_eq!(shown, ["0 B", "1023 B", "1.00 KiB", "21.96 KiB", "1.00 MiB", "1.50 GiB"]);
    }
}
