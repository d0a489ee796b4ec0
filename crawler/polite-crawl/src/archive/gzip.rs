//! Gzip members (RFC 1952), made quickly: a crawl spends more time here than anywhere else.

use std::cell::RefCell;

use flate2::{Compress, Compression, Crc, FlushCompress, Status};

/// Deflate, with no name and no time, from an unknown system.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
/// Compressing a smaller record, such as a request's, takes long and saves little.
const WORTH_COMPRESSING: u16 = 700;

/// Appends one member that holds all of `parts`.
pub(super) fn member(parts: &[&[u8]], out: &mut Vec<u8>) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    out.reserve(length / 2 + 2 * usize::from(WORTH_COMPRESSING));
    out.extend(HEADER);
    match u16::try_from(length) {
        // One stored block (RFC 1951, 3.2.4).
        Ok(length @ ..WORTH_COMPRESSING) => {
            out.push(1);
            out.extend([length, !length].map(u16::to_le_bytes).as_flattened());
            parts.iter().for_each(|part| out.extend_from_slice(part));
        }
        _ => deflate(parts, out),
    }
    let mut crc = Crc::new();
    parts.iter().for_each(|part| crc.update(part));
    out.extend([crc.sum(), crc.amount()].map(u32::to_le_bytes).as_flattened());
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
        for length in [0, 1, 694, 695, 696, 70_000, noise.len()] {
            let mut packed = Vec::new();
            let mut unpacked = Vec::new();
            super::member(&[b"head", &noise[..length], b"!"], &mut packed);
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
            assert_eq!(unpacked, [b"head", &noise[..length], b"!"].concat());
        }
    }
}
