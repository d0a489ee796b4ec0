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
    let escaped = |c| is_unsafe(c) && !keep.contains(&c);
    if !text.contains(escaped) {
        return text.into();
    }
    text.chars()
        .map(|c| if escaped(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

/// Text that is safe to show on one line.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    escape(text, &[])
}

/// Prints a line to standard error. If that is closed, there is nobody to tell.
pub(crate) fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", clean(&message.to_string()));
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

    /// For a writer that leads to standard output.
    pub(crate) fn through(out: impl Write + Send + 'static) -> Self {
        Self {
            out: BufWriter::with_capacity(64 << 10, Box::new(out)),
            terminal: io::stdout().is_terminal(),
        }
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
        writeln!(self.out, "{}", escape(&json, &['\n']))
    }

    pub(crate) fn line(&mut self, line: impl Display) -> io::Result<()> {
        writeln!(self.out, "{}", clean(&line.to_string()))
    }

    /// Shows a body on a terminal.
    pub(crate) fn body(&mut self, body: &[u8]) -> io::Result<()> {
        let text = String::from_utf8_lossy(body);
        text.lines().try_for_each(|line| self.line(line.replace('\t', "    ")))?;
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
}
