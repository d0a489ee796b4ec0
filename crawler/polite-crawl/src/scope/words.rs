//! What a URL's own words say that it does.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use polite_fetch::Url;

const LOGS_OUT: [&str; 10] = [
    "logout",
    "logoff",
    "signout",
    "signoff",
    "abmelden",
    "ausloggen",
    "deconnexion",
    "déconnexion",
    "cerrarsesion",
    "logmeout",
];
const LOGS_IN: [&str; 10] = [
    "login",
    "logon",
    "signin",
    "signon",
    "sso",
    "auth",
    "authenticate",
    "authorize",
    "anmelden",
    "connexion",
];
/// What may stand before or after those, as in `UserLogout` and `wp-login`.
const OF_SESSION: &[&str] = &[
    "",
    "user",
    "do",
    "wp",
    "account",
    "customer",
    "member",
    "admin",
    "service",
    "session",
    "all",
    "ajax",
    "auth",
    "oauth",
    "saml",
    "sso",
    "cas",
    "jspringsecurity",
];

const CHANGES: &[&str] =
    &["delete", "remove", "destroy", "deactivate", "revoke", "cancel", "trash"];
/// What may stand before or after those in a path. In a query, any word may follow them.
const OF_CHANGE: &[&str] =
    &["", "do", "all", "item", "account", "user", "post", "comment", "order"];
const LEAVES: &[&str] = &["unsubscribe", "unfollow"];

const FILLS: &[&str] = &["add", "addto", "removefrom", "deletefrom", "empty", "clear"];
const CARTS: &[&str] = &["cart", "basket", "bag", "wishlist"];

/// A `delete.html` is more likely part of a manual, and a `remove.png` a button.
const DOCUMENTS: &[&str] = &["html", "htm", "md", "txt", "pdf"];
const ASSETS: &[&str] = &["png", "gif", "jpg", "jpeg", "svg", "webp", "ico", "css", "js"];

/// The place of each step of the path, and of each name and value in the query.
fn steps(url: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at);
    url[at..].split(['/', '?', '&', '=', ';']).filter_map(move |step| {
        let place = at..at + step.len();
        at = place.end + 1;
        (!step.is_empty()).then_some(place)
    })
}

/// A step's letters in lower case, without a namespace such as `Special:`, and its file ending.
fn word(step: &str) -> (String, String) {
    let step = percent_decode_str(step).decode_utf8_lossy().to_lowercase();
    let name = step.rsplit(':').next().unwrap_or_default();
    let (stem, ending) =
        name.rsplit_once('.').filter(|(_, ending)| ending.len() <= 6).unwrap_or((name, ""));
    (stem.chars().filter(|c| c.is_alphanumeric()).collect(), ending.into())
}

/// Whether `word` is one of `verbs` with one of `others` on either side.
fn joins(word: &str, verbs: &[&str], others: &[&str]) -> bool {
    let rests = verbs.iter().flat_map(|verb| [word.strip_prefix(verb), word.strip_suffix(verb)]);
    rests.flatten().any(|rest| others.contains(&rest))
}

/// Where a URL says that it logs out or changes something, if it does.
pub(super) fn harmful_part(url: &str) -> Option<Range<usize>> {
    let query = url.find('?').unwrap_or(url.len());
    let mut before = String::new();
    steps(url).find(|place| {
        let step = &url[place.clone()];
        let (word, ending) = word(step);
        let is_action = |(verb, noun): (&str, &str)| {
            CHANGES.contains(&&*verb.to_lowercase()) && noun.chars().all(char::is_alphabetic)
        };
        let changes = joins(&word, CHANGES, OF_CHANGE) && !DOCUMENTS.contains(&&*ending)
            || place.start > query && step.split_once(['_', '-']).is_some_and(is_action);
        let is_harmful = changes
            || matches!((&*before, &*word), ("log" | "sign", "out" | "off"))
            || joins(&word, &LOGS_OUT, OF_SESSION)
            || joins(&word, LEAVES, OF_CHANGE)
            || joins(&word, FILLS, CARTS)
            || CARTS.contains(&&*before) && FILLS.contains(&&*word);
        before = word;
        is_harmful && !ASSETS.contains(&&*ending)
    })
}

/// Whether a URL says that it is a login page: in its host, at the end of its path or in its query.
pub(crate) fn is_login_url(url: &Url) -> bool {
    let says_so = |word: &str| joins(word, &LOGS_IN, OF_SESSION);
    let path =
        url.path().rsplit('/').map(|step| word(step.split(';').next().unwrap_or_default()).0);
    let mut path = path.filter(|word| !word.is_empty() && word != "index");
    let (last, before) = (path.next().unwrap_or_default(), path.next().unwrap_or_default());
    // A value that is a whole path is where to go afterwards.
    let mut values =
        url.query_pairs().filter(|(_, it)| !it.starts_with('/') && !it.contains("://"));
    says_so(&last)
        || last == "new" && before.starts_with("session")
        || url
            .domain()
            .and_then(|host| host.split_once('.'))
            .is_some_and(|(first, _)| says_so(first))
        || values.any(|(_, value)| says_so(&word(value.rsplit('/').next().unwrap_or_default()).0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_that_log_out_or_change_something() {
        let harmful = "/logout /accounts/logout/ /Log-Off.aspx /users/sign_out /logout.html /a;jsessionid=1/delete \
            /index.php?title=Special:UserLogout /wiki/Special%3AUserLogout /wp-login.php?action=logout&_wpnonce=1 \
            /?logout /index.php?route=account/logout /item/7/delete /cart?add-to-cart=7 /basket/add/7/ /?remove_item=3 \
            /newsletter/unsubscribe?id=1 /log%20out /Logout.ashx /j_spring_security_logout /7/delete.json \
            /unsubscribe.html /add_to_cart.html /?action=delete_product /remove-from-wishlist/3";
        let harmless = "/ /docs/logout-button /docs/how-to-delete-a-file /sql/delete.html /img/remove.png /add /cart \
            /blog/out /login /search?q=how+to+logout /deleted /img/logout.svg /docs/delete-file";
        for (paths, wanted) in [(harmful, true), (harmless, false)] {
            for path in paths.split_whitespace() {
                assert_eq!(
                    harmful_part(&format!("http://logout.test{path}")).is_some(),
                    wanted,
                    "{path}"
                );
            }
        }
    }

    #[test]
    fn login_pages() {
        let logins = "a.test/login?next=/x a.test/accounts/login/ a.test/users/sign_in a.test/wp-login.php a.test/sessions/new \
            a.test/login/index.php a.test/index.php?title=Special:UserLogin login.a.test/common a.test/login.html";
        let others = "a.test/ a.test/login/help a.test/docs/login-button a.test/notice?from=/login a.test/author";
        for (urls, wanted) in [(logins, true), (others, false)] {
            for url in urls.split_whitespace() {
                assert_eq!(
                    is_login_url(&format!("http://{url}").parse().unwrap()),
                    wanted,
                    "{url}"
                );
            }
        }
    }
}
