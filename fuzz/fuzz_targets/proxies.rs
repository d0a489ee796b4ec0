//! Any text as `all_proxy`, with any text as `no_proxy` on a second line.

#![no_main]

// The module is private, and its crate would bring a TLS library along.
#[allow(dead_code, reason = "only the reading of variables is driven")]
#[path = "../../http/wire/src/net/proxies.rs"]
mod proxies;

use std::env::VarError;

use libfuzzer_sys::fuzz_target;
use proxies::Proxies;

struct InvalidNetwork(#[allow(dead_code, reason = "the module fills it in")] String);

fuzz_target!(|input: &str| {
    let (proxy, direct) = input.split_once('\n').unwrap_or((input, ""));
    let read = Proxies::from_variables(|name| match name {
        "all_proxy" => Ok(proxy.into()),
        "no_proxy" => Ok(direct.into()),
        _ => Err(VarError::NotPresent),
    });
    let Ok(proxies) = read else { return };
    match proxies.serving(&"http://site.test/".parse().unwrap()) {
        Some(proxy) => assert!(proxy.uri.host().is_some() && proxy.uri.port().is_some()),
        None => assert!(proxy.trim().is_empty() || !direct.is_empty(), "it was bypassed"),
    }
});
