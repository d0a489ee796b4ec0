//! Gzip members (RFC 1952), made quickly: a crawl spends more time here than anywhere else.

use std::cell::RefCell;

use flate2::{Compress, Compression, Crc, FlushCompress, Status};

/// Deflate, with no name and no time, from an unknown system.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
/// Compressing a smaller record, such as a request's, takes long and saves little.
const WORTH_COMPRESSING: usize = 700;

/// Appends one member that holds all of `parts`. If they are mostly `is_compressed` already, they
/// are stored as they are, which takes no more room.
pub(crate) fn member(parts: &[&[u8]], is_compressed: bool, out: &mut Vec<u8>) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let is_stored = is_compressed || length < WORTH_COMPRESSING;
    // A request's record follows.
    out.reserve(if is_stored { length } else { length / 2 } + 2 * WORTH_COMPRESSING);
    out.extend(HEADER);
    if is_stored {
        store(parts, length, out);
    } else {
        deflate(parts, out);
    }
    let mut crc = Crc::new();
    parts.iter().for_each(|part| crc.update(part));
    out.extend([crc.sum(), crc.amount()].map(u32::to_le_bytes).as_flattened());
}

/// Stored blocks (RFC 1951, 3.2.4), each as long as it may be. The parts have `length` bytes, and
/// are not all empty.
fn store(parts: &[&[u8]], mut length: usize, out: &mut Vec<u8>) {
    let mut room = 0;
    for mut rest in parts.iter().copied() {
        while !rest.is_empty() {
            if room == 0 {
                let block = u16::try_from(length).unwrap_or(u16::MAX);
                room = block.into();
                length -= room;
                out.push((length == 0).into());
                out.extend([block, !block].map(u16::to_le_bytes).as_flattened());
            }
            let fits;
            (fits, rest) = rest.split_at(rest.len().min(room));
            out.extend_from_slice(fits);
            room -= fits.len();
        }
    }
}

fn deflate(parts: &[&[u8]], out: &mut Vec<u8>) {
    thread_local! {
        // Making a compressor costs more than compressing a small page.
        static DEFLATE: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), false));
    }
    DEFLATE.with_borrow_mut(|deflate| {
        deflate.reset();
        let mut feed = |input, flush| -> (usize, bool) {
            out.reserve(1024);
            let before = deflate.total_in();
            // It fails only if it is called out of order.
            let status = deflate.compress_vec(input, out, flush).unwrap_or(Status::StreamEnd);
            ((deflate.total_in() - before) as usize, status == Status::StreamEnd)
        };
        for mut rest in parts.iter().copied() {
            while !rest.is_empty()
                && let (taken, false) = feed(rest, FlushCompress::None)
            {
                rest = &rest[taken..];
            }
        }
        while let (_, false) = feed(&[], FlushCompress::Finish) {}
    });
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    #[test]
    fn members_of_any_size_unpack() {
        let noise: Vec<u8> = (0..300_000_u32).map(|n| (n.wrapping_mul(n) >> 13) as u8).collect();
        let lengths = [0, 1, 694, 695, 696, 65_530, 65_531, 70_000, noise.len()];
        for (length, is_compressed) in lengths.iter().flat_map(|n| [(*n, false), (*n, true)]) {
            let mut packed = Vec::new();
            let mut unpacked = Vec::new();
            super::member(&[b"head", &noise[..length], b"!"], is_compressed, &mut packed);
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
            assert_eq!(unpacked, [b"head", &noise[..length], b"!"].concat());
        }
    }
}
