//! What is worth pointing out about a blob, worked out piece by piece.

/// The NaNs that GPUs and CPUs produce. Other NaN patterns are more often integers or colours.
const PRODUCED_NANS: [u32; 3] = [0x7FFF_FFFF, 0x7FC0_0000, 0xFFC0_0000];

#[derive(Default)]
pub(super) struct Digest {
    pub(super) size: u64,
    pub(super) has_set_bits: bool,
    /// NaNs, if it holds 32-bit floats.
    pub(super) float_nans: u64,
    /// Those of them that arithmetic produces.
    pub(super) produced_nans: u64,
    /// NaNs, if it holds 16-bit floats.
    half_nans: u64,
    checksum: crc32fast::Hasher,
    /// The start of a word that the next piece completes.
    unfinished: Vec<u8>,
}

impl Digest {
    pub(super) fn add(&mut self, piece: &[u8]) {
        self.size += piece.len() as u64;
        self.has_set_bits = self.has_set_bits || piece.iter().any(|&byte| byte != 0);
        self.checksum.update(piece);
        let bytes = [&self.unfinished, piece].concat();
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            self.float_nans += u64::from(f32::from_le_bytes(word).is_nan());
            self.produced_nans += u64::from(PRODUCED_NANS.contains(&u32::from_le_bytes(word)));
            self.half_nans += count_half_nans(&word);
        }
        self.unfinished = rest.to_vec();
    }

    pub(super) fn half_nans(&self) -> u64 {
        self.half_nans + count_half_nans(&self.unfinished)
    }

    /// Equal for equal bytes.
    pub(super) fn identity(&self) -> (u64, u32) {
        (self.size, self.checksum.clone().finalize())
    }
}

fn count_half_nans(bytes: &[u8]) -> u64 {
    bytes.as_chunks().0.iter().map(|&half| u64::from(u16::from_le_bytes(half) & 0x7FFF > 0x7C00)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_may_straddle_two_pieces() {
        let bytes = [1.0, f32::NAN, f32::INFINITY, f32::from_bits(u32::MAX)].map(f32::to_le_bytes).concat();
        let (mut whole, mut split) = (Digest::default(), Digest::default());
        whole.add(&bytes);
        for piece in bytes.chunks(3) {
            split.add(piece);
        }
        assert_eq!((split.float_nans, split.produced_nans), (2, 1));
        assert_eq!(split.identity(), whole.identity());
    }

    #[test]
    fn the_last_half_of_an_odd_count_is_seen() {
        let mut digest = Digest::default();
        digest.add(&[0x7C00u16, 0x3C00, 0x7E00].map(u16::to_le_bytes).concat());
        assert_eq!(digest.half_nans(), 1);
    }
}
