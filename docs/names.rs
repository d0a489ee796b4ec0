//! Every name that the manual shows exists.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use syn::visit::{self, Visit};
use syn::{Fields, Ident, ImplItem, Item, TraitItem, Type, UseName, UseRename, Visibility};

/// Names that belong to other projects, and words that are no names.
const FOREIGN: &str = "Accept Age B::default ClientBuilder Clone Date Debug Dissallow Foo GiB KiB Range TiB \
    Url::join application_id default_headers dont_obey_robotstxt io scheduler_empty sign_out user_version";

/// The public names, alone and as `Owner::member`.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn add(&mut self, owner: Option<&Ident>, name: &Ident) {
        self.0.insert(name.to_string());
        self.0.extend(owner.map(|owner| format!("{owner}::{name}")));
    }

    /// A private field may be one of a record's, so it counts when it stands alone.
    fn add_fields(&mut self, owner: &Ident, fields: &Fields) {
        for field in fields {
            field
                .ident
                .iter()
                .for_each(|name| self.add(is_public(&field.vis).then_some(owner), name));
        }
    }
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

impl Visit<'_> for Names {
    fn visit_item(&mut self, item: &Item) {
        let (visibility, name) = match item {
            Item::Const(it) => (&it.vis, &it.ident),
            Item::Fn(it) => (&it.vis, &it.sig.ident),
            Item::Type(it) => (&it.vis, &it.ident),
            Item::Mod(it) => (&it.vis, &it.ident),
            Item::Struct(it) => {
                self.add_fields(&it.ident, &it.fields);
                (&it.vis, &it.ident)
            }
            Item::Enum(it) => {
                for variant in it.variants.iter().filter(|_| is_public(&it.vis)) {
                    self.add(Some(&it.ident), &variant.ident);
                    self.add_fields(&variant.ident, &variant.fields);
                }
                (&it.vis, &it.ident)
            }
            Item::Trait(it) => {
                for member in it.items.iter().filter(|_| is_public(&it.vis)) {
                    if let TraitItem::Fn(method) = member {
                        self.add(Some(&it.ident), &method.sig.ident);
                    }
                }
                (&it.vis, &it.ident)
            }
            Item::Impl(it) => {
                let Type::Path(path) = &*it.self_ty else { return };
                let owner = path.path.segments.last().map(|segment| &segment.ident);
                for member in &it.items {
                    match member {
                        ImplItem::Fn(method) if is_public(&method.vis) || it.trait_.is_some() => {
                            self.add(owner, &method.sig.ident);
                        }
                        ImplItem::Const(it) if is_public(&it.vis) => self.add(owner, &it.ident),
                        _ => {}
                    }
                }
                return;
            }
            Item::Use(it) if is_public(&it.vis) => return visit::visit_item_use(self, it),
            _ => return,
        };
        if is_public(visibility) {
            self.add(None, name);
        }
    }

    fn visit_use_name(&mut self, it: &UseName) {
        self.add(None, &it.ident);
    }

    fn visit_use_rename(&mut self, it: &UseRename) {
        self.add(None, &it.rename);
    }
}

fn files() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let entries = walkdir::WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !["target", "tests", "bench", "fuzz"].contains(&&*name)
    });
    entries.map(|entry| entry.unwrap().into_path()).collect()
}

/// The Rust names, and the words of the Python package, of the schema, and of records' keys.
fn known(files: &[PathBuf]) -> HashSet<String> {
    let (word, key) = (Regex::new(r"(\w+)").unwrap(), Regex::new(r#""(\w+)""#).unwrap());
    let mut names = Names(FOREIGN.split_whitespace().map(Into::into).collect());
    for path in files {
        let words = match path.extension().and_then(|it| it.to_str()) {
            Some("rs") => &key,
            Some("py" | "pyi" | "sql") => &word,
            _ => continue,
        };
        let text = fs::read_to_string(path).unwrap();
        names.0.extend(words.captures_iter(&text).map(|found| found[1].to_owned()));
        if path.extension().is_some_and(|it| it == "rs") {
            names.visit_file(&syn::parse_file(&text).unwrap());
            // An example goes by its file's name.
            names.0.extend(path.file_stem().map(|stem| stem.to_string_lossy().into()));
        }
    }
    names.0
}

/// The names in a page's code spans that are not known. Its examples are compiled instead.
fn unknown(page: &str, known: &HashSet<String>) -> Vec<String> {
    let prose: String = page.split("```").step_by(2).collect();
    // A path, a type, or a word with an underscore or arguments.
    let name = r"^(?:(?:[a-z_\d]+::)*([A-Z]\w*::\w+)|(?:\w+::)+(\w+)|([A-Z][a-z]\w*|[a-z]+_\w+))(?:$|[(<])|^(\w+)\(";
    let name = Regex::new(name).unwrap();
    let found = prose.split('`').skip(1).step_by(2).filter_map(|span| name.captures(span));
    let names = found.filter_map(|groups| groups.iter().skip(1).flatten().next());
    names.map(|name| name.as_str().to_owned()).filter(|name| !known.contains(name)).collect()
}

#[test]
fn every_name_in_the_manual_exists() {
    let files = files();
    let known = known(&files);
    let made_up =
        "`Fetcher::get` `Fetcher::url` `polite_fetch::Lost` `lost_name` `Engine` `mislay(1)`";
    assert_eq!(unknown(made_up, &known).len(), 5);

    let is_manual = |path: &&PathBuf| {
        path.ends_with("README.md")
            || path.parent().unwrap().ends_with("docs")
                && path.extension().is_some_and(|it| it == "md")
    };
    let pages: Vec<_> = files.iter().filter(is_manual).collect();
    let missing: Vec<_> = (pages.iter())
        .map(|path| (path, unknown(&fs::read_to_string(path).unwrap(), &known)))
        .filter(|(_, names)| !names.is_empty())
        .collect();
    assert!(pages.len() > 20 && missing.is_empty(), "{missing:#?}");
}

#[test]
fn every_cause_is_in_the_manual() {
    // These show the word of what they hold.
    let wrappers = ["Wait", "Blocked", "Failed", "HostUnreachable", "Waiting", "Crawl"];
    let words = include_str!("causes.md").replace('-', "");
    let mut names = Names::default();
    for path in [
        "host-throttle/src/wait.rs",
        "polite-fetch/src/cause.rs",
        "crawler/polite-crawl/src/reason.rs",
        "crawler/polite-crawl/src/check/flaw.rs",
    ] {
        let text = fs::read_to_string(Path::new("..").join(path)).unwrap();
        let items = syn::parse_file(&text).unwrap().items;
        items.iter().filter(|it| matches!(it, Item::Enum(_))).for_each(|it| names.visit_item(it));
    }
    let variants: Vec<_> =
        names.0.iter().filter_map(|name| Some(name.split_once("::")?.1)).collect();
    assert!(variants.len() > 70);
    for variant in variants.iter().filter(|variant| !wrappers.contains(variant)) {
        assert!(words.contains(&format!("`{}`", variant.to_lowercase())), "{variant}");
    }
}
