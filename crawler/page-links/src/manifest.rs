//! The icons in a web app manifest (W3C Web Application Manifest).

use serde_json::Value;

/// Parsed JSON takes many times its size, and real manifests have a few kilobytes.
const MAX_SIZE: usize = 1 << 20;

/// The references to the icons of the app and of its shortcuts. Broken JSON has none.
pub(crate) fn icons(body: &[u8]) -> Vec<String> {
    if body.len() > MAX_SIZE {
        return Vec::new();
    }
    let manifest: Value = serde_json::from_str(&String::from_utf8_lossy(body)).unwrap_or_default();
    std::iter::once(&manifest)
        .chain(items(&manifest["shortcuts"]))
        .flat_map(|owner| items(&owner["icons"]))
        .filter_map(|icon| icon["src"].as_str().map(String::from))
        .collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
