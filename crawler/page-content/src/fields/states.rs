//! The pseudo-classes for states that markup shows (HTML, 4.16.3), as plain selectors.

use cssparser::{ParseError, Parser, Token};

const CONTROL: &str = ":is(button, input, select, textarea, optgroup, option, fieldset)";
const FIELD: &str = ":is(input, select, textarea)";
const CHECKED: &str = "input[checked]:is([type=checkbox i], [type=radio i]), option[selected]";
/// A menu shows its first option unless another is selected.
const FIRST_OPTION: &str = "select:not([multiple], [size], :has([selected])) > \
    option:is(:first-child, [disabled]:first-child + *):not([disabled])";
const DISABLED: &str =
    ":is([disabled], fieldset[disabled] :not(option, optgroup), optgroup[disabled] > *)";
const WRITABLE: &str = "textarea:not([readonly], [disabled]), [contenteditable]:not([contenteditable=false i]), \
    input:not([readonly], [disabled], [type=checkbox i], [type=radio i], [type=hidden i], [type=submit i], \
    [type=button i], [type=reset i], [type=image i], [type=file i], [type=range i], [type=color i])";

fn definition(state: &str) -> Option<String> {
    Some(match state.to_ascii_lowercase().as_str() {
        "checked" => format!("{CHECKED}, {FIRST_OPTION}"),
        "default" => CHECKED.into(),
        "disabled" => format!("{CONTROL}{DISABLED}"),
        "enabled" => format!("{CONTROL}:not({DISABLED})"),
        "required" => format!("{FIELD}[required]"),
        "optional" => format!("{FIELD}:not([required])"),
        "read-write" => WRITABLE.into(),
        "read-only" => format!(":not({WRITABLE})"),
        "placeholder-shown" => {
            "input[placeholder]:is(:not([value]), [value='']), textarea[placeholder]:empty".into()
        }
        "link" | "any-link" => "a[href], area[href]".into(),
        "open" => "details[open], dialog[open]".into(),
        _ => return None,
    })
}

/// The selector, with each state spelt out.
pub(super) fn spell_out(selector: &str) -> String {
    let mut out = String::new();
    copy(&mut Parser::new(selector), &mut out);
    out
}

fn copy(parser: &mut Parser<'_>, out: &mut String) {
    let mut is_after_colon = false;
    loop {
        let start = parser.position();
        let Ok(token) = parser.next_including_whitespace().cloned() else { return };
        match &token {
            Token::Ident(name) if is_after_colon && let Some(plain) = definition(name) => {
                out.extend(["is(", &plain, ")"])
            }
            Token::Function(name) if is_after_colon && name.eq_ignore_ascii_case("lang") => {
                let tag = parser.parse_nested_block(|inner| {
                    Ok::<_, ParseError<()>>(inner.expect_ident_or_string()?.to_string())
                });
                let own =
                    format!("[lang|='{}' i]", tag.unwrap_or_default().replace(['\'', '\\'], ""));
                out.push_str(&format!("is({own}, {own} :not([lang], {own} [lang]:not({own}) *))"));
            }
            Token::Function(_) => {
                out.push_str(parser.slice_from(start));
                let end = parser.parse_nested_block(|inner| {
                    copy(inner, out);
                    Ok::<_, ParseError<()>>(inner.position())
                });
                out.extend(end.ok().map(|end| parser.slice_from(end)));
            }
            Token::SquareBracketBlock => {
                skip_block(parser);
                out.push_str(parser.slice_from(start));
            }
            _ => out.push_str(parser.slice_from(start)),
        }
        is_after_colon = token == Token::Colon;
    }
}

/// Moves past the end of the block that has just begun.
pub(super) fn skip_block(parser: &mut Parser<'_>) {
    let _ = parser.parse_nested_block(|_| Ok::<_, ParseError<()>>(()));
}
