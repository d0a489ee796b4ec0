//! A path for each of a set of URLs, whatever their order.
//!
//! Every URL first claims the names that it wants. Of those that want one name in one folder, the
//! greatest claim gets it, and the others get it with a mark.

use std::io;

use percent_encoding::percent_decode_str;
use polite_fetch::Url;
use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};

use super::name;

const MAX_FOLDERS: usize = 64;
/// With a file's name, this leaves 128 bytes for the output folder in the 1,024 that macOS allows.
const MAX_FOLDER_BYTES: usize = 640;
/// What stands before a port and before a query. These are wget's choices.
const SEPARATORS: (char, char) = if cfg!(windows) { ('+', '@') } else { (':', '?') };

/// A folder or file on the way to a URL's body.
struct Step {
    name: String,
    /// The same for all that would be one entry of one folder.
    slot: [u8; 32],
    /// By its bytes, a folder is greater than a file, `https` than `http`, lower case than upper
    /// case, and `/a/index.html` than `/a/`.
    claim: Vec<u8>,
    digest: [u8; 32],
}

impl Step {
    fn new(parent: Option<&Self>, name: String, claim: Vec<u8>) -> Self {
        let parent = parent.map(|parent| parent.digest).unwrap_or_default();
        let digest =
            |bytes: &[u8]| Sha256::new().chain_update(parent).chain_update(bytes).finalize();
        let name = name::disarm(name);
        let slot = digest(name::fold(&name).as_bytes()).into();
        Self { name, slot, digest: digest(&claim).into(), claim }
    }
}

/// The folders of a URL, its file, and whether it has more folders than are allowed.
fn steps(url: &Url, ending: &str) -> (Vec<Step>, Step, bool) {
    let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
    let folder_claim = |bytes: &[u8]| [&[1], bytes].concat();
    let mut host = name::escape(url.host_str().unwrap_or("-").as_bytes());
    host.extend(url.port().map(|port| format!("{}{port}", SEPARATORS.0)));
    let mut folders = vec![Step::new(None, host, folder_claim(url.authority().as_bytes()))];

    let (path, last) = url.path().rsplit_once('/').unwrap_or_default();
    let mut segments = path.split('/').filter(|segment| !segment.is_empty()).map(decode);
    for segment in segments.by_ref().take(MAX_FOLDERS - 1) {
        folders.push(Step::new(folders.last(), name::escape(&segment), folder_claim(&segment)));
    }
    let mut file = if last.is_empty() { "index.html".into() } else { name::escape(&decode(last)) };
    file.extend(url.query().map(|q| format!("{}{}", SEPARATORS.1, name::escape(&decode(q)))));
    if !file.ends_with(ending) {
        file += ending;
    }
    let file = Step::new(folders.last(), file, [&[0], url.as_str().as_bytes()].concat());
    (folders, file, segments.next().is_some())
}

#[derive(Debug)]
pub(super) struct Layout {
    claims: Connection,
}

impl Layout {
    pub(super) fn new() -> io::Result<Self> {
        let schema = "CREATE TABLE claims (slot BLOB PRIMARY KEY, claim BLOB) WITHOUT ROWID";
        Ok(Self { claims: database(schema)? })
    }

    /// The name of its file gets this `ending`, unless it has it.
    pub(super) fn claim(&self, url: &Url, ending: &str) -> io::Result<()> {
        let insert = "INSERT INTO claims VALUES (?1, ?2)
            ON CONFLICT DO UPDATE SET claim = ?2 WHERE claim < ?2";
        let mut insert = self.claims.prepare_cached(insert).map_err(failed)?;
        let (folders, file, is_cut) = steps(url, ending);
        for step in folders.iter().chain((!is_cut).then_some(&file)) {
            insert.execute((step.slot, &step.claim)).map_err(failed)?;
        }
        Ok(())
    }

    /// The names of a URL's folders and of its file, with slashes between them.
    pub(super) fn place(&self, url: &Url, ending: &str) -> io::Result<String> {
        let (folders, file, mut is_cut) = steps(url, ending);
        let mut names = Vec::new();
        let mut length = 0;
        for folder in &folders {
            let name = self.name(folder)?;
            length += name.len() + 1;
            if length > MAX_FOLDER_BYTES {
                is_cut = true;
                break;
            }
            names.push(name);
        }
        names.push(if is_cut { name::mark(&file.name, &file.digest) } else { self.name(&file)? });
        Ok(names.join("/"))
    }

    fn name(&self, step: &Step) -> io::Result<String> {
        let query = "SELECT claim = ? FROM claims WHERE slot = ?";
        let mut query = self.claims.prepare_cached(query).map_err(failed)?;
        let won = query.query_row((&step.claim, step.slot), |row| row.get(0)).optional();
        Ok(match won.map_err(failed)? {
            Some(true) if !name::needs_mark(&step.name) => step.name.clone(),
            _ => name::mark(&step.name, &step.digest),
        })
    }
}

/// A database that moves to the disk when it outgrows its cache, and is gone when it is dropped.
pub(super) fn database(schema: &str) -> io::Result<Connection> {
    let database = Connection::open("").map_err(failed)?;
    let setup = format!("PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192; {schema}; BEGIN");
    database.execute_batch(&setup).map_err(failed)?;
    Ok(database)
}

pub(super) fn failed(cause: rusqlite::Error) -> io::Error {
    io::Error::other(format!("a table in the folder for temporary files failed: {cause}"))
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashMap};

    use rand::prelude::*;
    use regex::Regex;

    use super::*;

    fn url(text: &str) -> Url {
        Url::parse("http://a.test/").unwrap().join(text).unwrap()
    }

    fn paths(claimed: &[Url], asked: &[Url]) -> Vec<String> {
        let layout = Layout::new().unwrap();
        claimed.iter().for_each(|url| layout.claim(url, "").unwrap());
        asked.iter().map(|url| layout.place(url, "").unwrap()).collect()
    }

    #[test]
    #[cfg(unix)]
    fn only_a_collision_or_an_unsafe_name_changes() {
        let cases = [
            ("/", "a.test/index.html"),
            ("/Docs/Über uns.html", "a.test/Docs/Über uns.html"),
            ("http://a.test:81/?q=a/b", "a.test:81/index.html?q=a%2Fb"),
            ("/a", "a.test/a~"),
            ("/a/b", "a.test/a/b"),
            ("/a/", "a.test/a/index~.html"),
            ("/a/index.html", "a.test/a/index.html"),
            ("/A/b", "a.test/A~/b"),
            ("/s.css", "a.test/s~.css"),
            ("https://a.test/s.css", "a.test/s.css"),
            ("/caf%C3%A9", "a.test/caf\u{e9}~"),
            ("/cafe%CC%81", "a.test/cafe\u{301}"),
            ("/..%2F..%2Fx%00%FF", "a.test/..%2F..%2Fx%00%FF"),
            ("/.git/config", "a.test/%2Egit/config"),
            ("/x/.G%E2%80%8CiT", "a.test/x/%2EG\u{200C}iT"),
            ("/y/%E2%80%8C.git/GIT~1", "a.test/y/%E2%80%8C.git/%47IT~1"),
            ("/Con.txt/a*b.", "a.test/%43on.txt/a%2Ab%2E"),
        ];
        let urls = cases.map(|(text, _)| url(text));
        let mark = Regex::new("~[0-9a-f]{20}").unwrap();
        for (path, (_, expected)) in paths(&urls, &urls).iter().zip(cases) {
            assert_eq!(mark.replace_all(path, "~"), expected);
        }
    }

    #[test]
    fn a_url_cannot_take_the_marked_name_of_another() {
        let mut urls = vec![url("/a"), url("/a/b")];
        let marked = paths(&urls, &urls).remove(0);
        urls.push(url(&format!("http://{marked}")));
        let paths = paths(&urls, &urls);
        assert!(paths[0] == marked && paths[2] != marked);
    }

    #[test]
    fn any_urls_get_safe_and_distinct_paths_in_any_order() {
        let long = ["é".repeat(127), "x".repeat(250), "/d".repeat(70)];
        let pieces = "/ / / / / a a A %61 index.html ? . .. %2e %2F %252F %5C %00 %0A %FF %20 : * \
            con NUL com1 é e%CC%81 É ß ss %E2%80%8C %E2%80%AE ~";
        let pieces: Vec<_> = pieces.split(' ').chain(long.iter().map(String::as_str)).collect();
        let origins = ["http://a.test", "https://a.test", "http://a.test:81", "http://a.test."];
        let unsafe_name =
            Regex::new(r#"(?i)^$|[. ]$|[\p{Cc}\\<>"|*\u202E]|^(con|nul|com1) *(\.|$)"#).unwrap();
        for seed in 0..20 {
            let mut random = StdRng::seed_from_u64(seed);
            let mut urls = BTreeSet::new();
            for _ in 0..200 {
                let mut text = format!("{}/", origins.choose(&mut random).unwrap());
                for _ in 0..random.random_range(0..1 + seed) {
                    text += pieces.choose(&mut random).unwrap();
                }
                urls.insert(url(&text));
            }
            let urls = Vec::from_iter(urls);
            let mut shuffled = urls.clone();
            shuffled.shuffle(&mut random);
            let all = paths(&urls, &urls);
            assert_eq!(all, paths(&shuffled, &urls), "seed {seed}");

            // Each entry as a forgiving disk sees it, with its spelling and whether it is a file.
            let mut disk = HashMap::new();
            let nfd = icu_normalizer::DecomposingNormalizerBorrowed::new_nfd();
            let seen = |path: &str| nfd.normalize(&path.to_uppercase()).replace('\u{200C}', "");
            for path in &all {
                assert!(path.len() < 900 && path.split('/').count() <= MAX_FOLDERS + 1, "{path}");
                for part in path.split('/') {
                    assert!(part.len() <= name::MAX_NAME && !unsafe_name.is_match(part), "{path}");
                }
                for folder in path.match_indices('/').map(|(end, _)| &path[..end]) {
                    assert_eq!(
                        *disk.entry(seen(folder)).or_insert((folder, false)),
                        (folder, false)
                    );
                }
                assert_eq!(disk.insert(seen(path), (path, true)), None, "seed {seed}");
            }
        }
    }
}
