//! Finds the bytes at which the text of a line stops: line ends and `#`.
//!
//! Lines are so short that starting a search for each costs more than the search. So the text is
//! read a block at a time, into one bit for each byte.

const BLOCK: usize = 64;
/// This many blocks are read at once, so that the processor waits for their memory only once.
const BATCH: usize = 64;

/// The places of all stops in a text, in order.
#[derive(Clone, Debug)]
pub(crate) struct Stops<'a> {
    text: &'a [u8],
    batch: [u64; BATCH],
    /// How many blocks have been started.
    blocks: usize,
    /// The stops still to come in the last of them.
    bits: u64,
}

impl<'a> Stops<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { text, batch: [0; BATCH], blocks: 0, bits: 0 }
    }
}

impl Iterator for Stops<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            let rest = self.text.get(self.blocks * BLOCK..)?;
            if self.blocks.is_multiple_of(BATCH) {
                self.batch = batch(rest);
            }
            self.bits = self.batch[self.blocks % BATCH];
            self.blocks += 1;
        }
        let at = (self.blocks - 1) * BLOCK + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

#[inline(never)]
fn batch(text: &[u8]) -> [u64; BATCH] {
    let (blocks, tail) = text.as_chunks();
    let mut batch = [0; BATCH];
    for (slot, block) in batch.iter_mut().zip(blocks) {
        *slot = bits(block);
    }
    if let Some(slot) = batch.get_mut(blocks.len()) {
        let mut padded = [0; BLOCK];
        padded[..tail.len()].copy_from_slice(tail);
        *slot = bits(&padded);
    }
    batch
}

/// Bit `n` says whether byte `n` is a stop.
#[inline]
fn bits(block: &[u8; BLOCK]) -> u64 {
    // The compiler turns this loop into a few vector instructions.
    let mut flags = [0; BLOCK];
    for (at, (flag, &byte)) in flags.iter_mut().zip(block).enumerate() {
        *flag = u8::from((byte == b'\n') | (byte == b'\r') | (byte == b'#')) << (at / 8);
    }
    // Laid over each other, the eight words have the flag of byte `8 * a + b` in bit `8 * b + a`.
    let words = flags.as_chunks::<8>().0.iter().copied().map(u64::from_le_bytes);
    transpose(words.fold(0, |all, word| all | word))
}

/// Mirrors a square of 8 by 8 bits in its diagonal, by swapping ever larger corners.
#[inline]
fn transpose(mut square: u64) -> u64 {
    for (distance, corners) in
        [(7, 0x00AA_00AA_00AA_00AA), (14, 0xCCCC_0000_CCCC), (28, 0xF0F0_F0F0)]
    {
        let differing = (square ^ square >> distance) & corners;
        square ^= differing | differing << distance;
    }
    square
}
