//! Matching one pattern, in time linear in the pattern and the path.

/// A pattern in normal form, split at its final `$`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern<'a> {
    body: &'a [u8],
    anchored: bool,
}

impl<'a> Pattern<'a> {
    pub(crate) fn new(normal: &'a [u8]) -> Self {
        match normal {
            [body @ .., b'$'] => Self { body, anchored: true },
            body => Self { body, anchored: false },
        }
    }

    /// Every path starts with `/`.
    pub(crate) fn can_match(value: &[u8]) -> bool {
        matches!(value, [b'/' | b'*', ..])
    }

    /// Whether a pattern as written matches a path in normal form.
    pub(crate) fn applies(written: &str, path: &[u8]) -> bool {
        Pattern::new(&crate::normal::pattern(written.as_bytes())).matches(path)
    }

    /// The literal text between the stars. The first piece starts the path.
    pub(crate) fn pieces(self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.body.split(|&byte| byte == b'*')
    }

    /// Taking each piece at its first place leaves most room for the rest, so nothing backs up.
    pub(crate) fn matches(self, path: &[u8]) -> bool {
        let mut pieces = self.pieces();
        let Some(mut rest) = pieces.next().and_then(|first| path.strip_prefix(first)) else {
            return false;
        };
        if self.anchored {
            let Some(last) = pieces.next_back() else { return rest.is_empty() };
            let Some(before) = rest.strip_suffix(last) else { return false };
            rest = before;
        }
        pieces.all(|piece| find(rest, piece).map(|at| rest = &rest[at + piece.len()..]).is_some())
    }
}

fn find(text: &[u8], piece: &[u8]) -> Option<usize> {
    /// Up to this length, comparing at each place costs less than setting up a searcher.
    const SHORT: usize = 128;
    match piece {
        [] => Some(0),
        [byte] => memchr::memchr(*byte, text),
        [first, second, ..] if text.len() <= SHORT => text
            .windows(piece.len())
            .position(|window| window[0] == *first && window[1] == *second && window == piece),
        _ => memchr::memmem::find(text, piece),
    }
}
