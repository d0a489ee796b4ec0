//! The pieces that the report is made of.

use std::fmt::{self, Display};

use crate::output::clean;

/// Longer text is cut, so that the size of the report is bounded.
const MAX_TEXT: usize = 200;

/// Text from a site or a user, which stays text.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut length = 0;
        for c in clean(self.0).chars() {
            if length >= MAX_TEXT {
                return f.write_str("…");
            }
            let text = if "<>&\"'".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() };
            length += text.len();
            f.write_str(&text)?;
        }
        Ok(())
    }
}

/// With commas between the thousands.
pub(super) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A bar chart. `mark` is a place from 0 to 1 for a dashed line.
pub(super) fn chart(label: &str, bars: &[u64], mark: Option<f64>, axis: (&str, &str)) -> String {
    let highest = bars.iter().copied().max().unwrap_or(0).max(1);
    let width = bars.len() * 10;
    let bar = |(at, value): (usize, &u64)| {
        format!("M{} 100v-{}h8V100z", at * 10 + 1, (value * 100 / highest).max(2))
    };
    let path: String = bars.iter().enumerate().filter(|(_, value)| **value > 0).map(bar).collect();
    let line = mark
        .map(|at| format!(r#"<line x1="{0:.1}" x2="{0:.1}" y1="0" y2="100"/>"#, at * width as f64))
        .unwrap_or_default();
    format!(
        r#"<svg role="img" aria-label="{label}" viewBox="0 0 {width} 100" preserveAspectRatio="none"><path d="{path}"/>{line}</svg><div class="axis"><span>{}</span><span>{}</span></div>"#,
        axis.0, axis.1
    )
}

/// A table of counts, each with a bar. The labels are markup.
pub(super) fn shares(rows: &[(String, u64)]) -> String {
    let highest = rows.iter().map(|(_, value)| *value).max().unwrap_or(0).max(1);
    let row = |(label, value): &(String, u64)| {
        let count = count(*value);
        let share = value * 100 / highest;
        format!(
            r#"<tr><td>{label}</td><td class="count">{count}</td><td class="share"><div style="width:{share}%"></div></td></tr>"#
        )
    };
    if rows.is_empty() {
        "<p>None.</p>".into()
    } else {
        format!("<table>{}</table>", rows.iter().map(row).collect::<String>())
    }
}

/// Says what a list leaves out, if anything.
pub(super) fn rest(total: usize, shown: usize, command: &str) -> String {
    if total <= shown {
        return String::new();
    }
    let more = count((total - shown) as u64);
    format!(r#"<p class="soft">And {more} more, which <code>scrapekit {command}</code> lists.</p>"#)
}
