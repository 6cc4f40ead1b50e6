//! Bytes in blocks, for vector instructions.

use wide::u8x16;

const LANES: usize = 16;
/// The sandbox checks the clock at each turn of a loop, so a turn should do this many bytes.
pub const BLOCK: usize = 8 * LANES;

pub fn vectors(block: &[u8; BLOCK]) -> impl Iterator<Item = u8x16> {
    block.as_chunks::<LANES>().0.iter().map(|lanes| u8x16::from_array(*lanes))
}
