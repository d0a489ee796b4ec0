//! The language of a code block.

use scraper::ElementRef;

/// From the classes that highlighters put on the block, on its `code`, or around it.
pub(super) fn language(block: ElementRef<'_>) -> Option<&str> {
    let around = block.ancestors().take(2).filter_map(ElementRef::wrap);
    let elements = block.child_elements().take(1).chain([block]).chain(around);
    let is_name = |name: &&str| {
        !matches!(*name, "default" | "none")
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-_.".contains(&byte))
    };
    elements.flat_map(|element| element.value().classes()).find_map(|class| {
        let prefixes = ["language-", "lang-", "highlight-source-", "highlight-"];
        prefixes.iter().find_map(|prefix| class.strip_prefix(prefix)).filter(is_name)
    })
}
