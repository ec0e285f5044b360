//! Finding the one bit that has flipped. A repair counts only once a hash or a checksum confirms it.

/// CRC-32's polynomial, in the bit order that the checksum uses.
const POLYNOMIAL: u32 = 0xEDB8_8320;

/// One bit in a run of bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bit {
    pub byte: usize,
    mask: u8,
}

impl Bit {
    /// The bit of `length` bytes whose flip changes their CRC-32 by `difference`, if there is one.
    ///
    /// The checksum is linear, so that change depends only on how far the bit is from the end.
    pub fn behind(difference: u32, length: usize) -> Option<Self> {
        let mut change = 1_u32;
        for distance in 0..length * 8 {
            change = (change >> 1) ^ ((change & 1) * POLYNOMIAL);
            if change == difference {
                return Some(Self { byte: length - 1 - distance / 8, mask: 128 >> (distance % 8) });
            }
        }
        None
    }

    /// The same bit, counted from `bytes` further towards the front.
    pub fn after(self, bytes: usize) -> Self {
        Self { byte: self.byte + bytes, ..self }
    }

    /// Flips it, and leaves it flipped only if `check` then gives something.
    pub fn flip_if<T>(self, bytes: &mut [u8], check: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        *bytes.get_mut(self.byte)? ^= self.mask;
        let checked = check(bytes);
        if checked.is_none() {
            bytes[self.byte] ^= self.mask;
        }
        checked
    }
}

/// Flips each bit of the first `within` bytes in turn, until `check` gives something.
pub fn try_each<T>(
    bytes: &mut [u8],
    within: usize,
    check: impl Fn(&[u8]) -> Option<T>,
) -> Option<T> {
    let mut bits =
        (0..within.min(bytes.len()) * 8).map(|n| Bit { byte: n / 8, mask: 1 << (n % 8) });
    bits.find_map(|bit| bit.flip_if(bytes, &check))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_leads_to_any_one_bit() {
        let sound = *b"who allowed this, and did it run once?";
        for (byte, mask) in (0..sound.len() * 8).map(|n| (n / 8, 1 << (n % 8))) {
            let mut flipped = sound;
            flipped[byte] ^= mask;
            let difference = crc32fast::hash(&sound) ^ crc32fast::hash(&flipped);
            assert_eq!(Bit::behind(difference, sound.len()), Some(Bit { byte, mask }));
        }
    }
}
