//! Settings for single hosts.

use polite_fetch::testing::Reply;

use crate::rig::*;

pub(crate) fn a_hosts_header_goes_to_that_host_alone(rig: &Rig) {
    let fetcher = rig
        .with(|b| b.header_for("*.a.test", "x-key", "all").header_for("b.a.test", "x-key", "own"));
    let hops =
        ["https://b.a.test/", "https://c.a.test/", "https://other.test/", "http://b.a.test/"];
    for hop in hops.windows(2) {
        rig.web.on(hop[0], [Reply::redirect(hop[1])]);
    }
    fetcher.ask(hops[0]);
    fetcher.ask(hops[3]);
    rig.web.on("http://other.test/", [Reply::redirect(hops[3])]);
    fetcher.ask("http://other.test/");
    let pages = rig.web.requests().into_iter().filter(|request| !request.is_for_robots());
    let key = |request: polite_fetch::Request| {
        request.headers().get_all("x-key").iter().map(|it| it.to_str().unwrap()).collect::<String>()
    };
    assert_eq!(pages.map(key).collect::<Vec<_>>(), ["own", "all", "", "", "own", "", ""]);
}

pub(crate) fn a_hosts_setting_is_checked(rig: &Rig) {
    let builder = || polite_fetch::Fetcher::builder("mybot");
    for (wrong, words) in [
        (builder().delay_for("https://a.test", secs(1)), "names no host"),
        (builder().per_host_for("*.a.test", 0), "for *.a.test, the requests per host"),
        (builder().header_for("a.test", "User-Agent", "other"), "as the user agent"),
    ] {
        assert!(rig.build(wrong).err().unwrap().to_string().contains(words), "{words}");
    }
}
