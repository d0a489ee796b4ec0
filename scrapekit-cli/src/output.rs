//! Records to standard output, messages to standard error, and never a control character.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use serde::Serialize;

/// What a terminal would act on, or what reorders the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each unsafe character but those to `keep`, in a way that is also valid in JSON.
fn escape<'a>(text: &'a str, keep: &[char]) -> Cow<'a, str> {
    // Each unsafe character begins with one of these bytes, so the others need no decoding.
    let suspects =
        text.bytes().enumerate().filter(|(_, byte)| matches!(byte, ..0x20 | 0x7F | 0xC2 | 0xE2));
    let mut escaped = String::new();
    let mut copied = 0;
    for (at, _) in suspects {
        if let Some(c) = text[at..].chars().next().filter(|c| is_unsafe(*c) && !keep.contains(c)) {
            escaped.push_str(&text[copied..at]);
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
            copied = at + c.len_utf8();
        }
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

/// Spells out the bracket of `##[` and `##vso[`, which the runners of CI jobs take for the start of a
/// command anywhere in a line.
fn disarm(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains("##") {
        return text;
    }
    let piece = |piece: &str| match piece.strip_suffix('[') {
        Some(before) if before.trim_end_matches(char::is_alphabetic).ends_with("##") => {
            format!("{before}\\u005b")
        }
        _ => piece.into(),
    };
    text.split_inclusive('[').map(piece).collect::<String>().into()
}

/// Text that is safe to show, with its line breaks and tabs.
pub(crate) fn clean_lines(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'])
}

/// Text that is safe to show on one line.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    disarm(escape(text, &[]))
}

/// Such as "1 link" or "2 links".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As a shell wants it.
pub(crate) fn quoted(text: impl Display) -> String {
    let text = text.to_string();
    let plain = text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Prints a line to standard error. If that is closed, there is nobody to tell.
pub(crate) fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", clean(&message.to_string()));
}

/// Standard output. For a command whose work is more than what it prints, a closed pipe ends nothing.
pub(crate) struct Stdout {
    pub(crate) outlasts_pipe: bool,
}

impl Stdout {
    fn pardon<T>(&self, result: io::Result<T>, instead: T) -> io::Result<T> {
        match result {
            Err(error) if self.outlasts_pipe && error.kind() == io::ErrorKind::BrokenPipe => {
                Ok(instead)
            }
            other => other,
        }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pardon(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pardon(io::stdout().flush(), ())
    }
}

/// Standard output: indented JSON on a terminal, else JSON Lines.
pub(crate) struct Records {
    out: BufWriter<Box<dyn Write + Send>>,
    terminal: bool,
}

impl Records {
    pub(crate) fn new() -> Self {
        Self::through(io::stdout())
    }

    pub(crate) fn outlasting_pipe() -> Self {
        Self::through(Stdout { outlasts_pipe: true })
    }

    /// For a writer that leads to standard output.
    pub(crate) fn through(out: impl Write + Send + 'static) -> Self {
        let terminal = io::stdout().is_terminal();
        Self { out: BufWriter::with_capacity(64 << 10, Box::new(out)), terminal }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.terminal
    }

    pub(crate) fn record(&mut self, record: &impl Serialize) -> io::Result<()> {
        let json = if self.terminal {
            serde_json::to_string_pretty(record)?
        } else {
            serde_json::to_string(record)?
        };
        writeln!(self.out, "{}", disarm(escape(&json, &['\n'])))
    }

    pub(crate) fn line(&mut self, line: impl Display) -> io::Result<()> {
        writeln!(self.out, "{}", clean(&line.to_string()))
    }

    /// Shows a body on a terminal.
    pub(crate) fn body(&mut self, body: &[u8]) -> io::Result<()> {
        let text = String::from_utf8_lossy(body);
        for line in text.lines().map(|line| line.replace('\t', "    ")) {
            // GitHub's runner takes such a line for a command too.
            let is_command = line.trim_start().starts_with("::");
            self.line(if is_command { line.replacen(':', "\\u003a", 1) } else { line })?;
        }
        self.flush()
    }

    /// For bytes that are not to be escaped.
    pub(crate) fn raw(&mut self) -> &mut impl Write {
        &mut self.out
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(super::clean("é\u{1b}[2J\u{9b}\n\u{202e}"), r"é\u001b[2J\u009b\u000a\u202e");
    }

    #[test]
    fn a_command_to_a_runner_is_spelt_out() {
        assert_eq!(
            super::clean("a###[b] ##vso[c] ## [d] #[e]"),
            r"a###\u005bb] ##vso\u005bc] ## [d] #[e]"
        );
    }

    #[test]
    fn every_unsafe_character_is_found_and_no_other() {
        for c in '\0'..=char::MAX {
            let mut buffer = [0; 4];
            let text = &*c.encode_utf8(&mut buffer);
            assert_eq!(super::clean(text) != text, super::is_unsafe(c), "{c:?}");
        }
    }
}
