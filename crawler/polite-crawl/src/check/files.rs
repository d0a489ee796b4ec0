//! The files of a built site, and the URLs that a web server would give them.
//!
//! A link is looked up in this list and never on the disk. So none can lead out of the folder, and
//! letter case counts on every system, as it will on the server.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use polite_fetch::Url;
use walkdir::WalkDir;

use super::flaw::Flaw;
use super::report::Judgement;
use crate::{Error, Result};

/// Stands for the site's address if the user gives none. No real host has this name (RFC 2606).
const NOWHERE: &str = "https://folder.invalid/";

pub(super) struct File {
    /// As the user named the folder.
    pub(super) path: PathBuf,
    pub(super) url: Url,
    /// Why it is not to be read.
    pub(super) fault: Option<Judgement>,
}

pub(super) struct Files {
    pub(super) all: Vec<File>,
    root: PathBuf,
    /// It ends in a slash.
    base: Url,
    /// By the path below the root, with slashes.
    places: HashMap<Vec<u8>, usize>,
}

impl Files {
    pub(super) fn list(root: &Path, base: Option<Url>) -> Result<Self> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::Settings(format!("cannot read {}: {cause}", root.display()))
        };
        let real_root = root.canonicalize().map_err(|cause| unreadable(&cause))?;
        let is_inside =
            |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(&real_root));
        let base = as_folder(base)?;
        let mut files =
            Self { all: Vec::new(), root: root.into(), base, places: HashMap::default() };
        let mut entries =
            WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.path_is_symlink() && !is_inside(entry.path()) => {
                    if entry.file_type().is_dir() {
                        entries.skip_current_dir();
                    }
                    files.add(entry.into_path(), Some(Judgement::unverified(Flaw::SymlinkOutside)));
                }
                Ok(entry) if entry.file_type().is_file() => files.add(entry.into_path(), None),
                Ok(entry) if entry.file_name() == ".git" => entries.skip_current_dir(),
                Ok(_) => {}
                Err(error) => match error.path().filter(|path| path.is_symlink()) {
                    Some(path) if error.loop_ancestor().is_some() => {
                        files.add(path.into(), Some(Judgement::unverified(Flaw::SymlinkLoop)))
                    }
                    Some(path) => {
                        files.add(path.into(), Some(Judgement::broken(Flaw::SymlinkToNothing)))
                    }
                    None => return Err(unreadable(&error)),
                },
            }
        }
        Ok(files)
    }

    fn add(&mut self, path: PathBuf, fault: Option<Judgement>) {
        let names: Vec<_> = path.strip_prefix(&self.root).unwrap_or(&path).iter().collect();
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(names.iter().map(|name| name.to_string_lossy()));
        }
        let key = names.iter().map(|name| name.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
        self.places.insert(key, self.all.len());
        self.all.push(File { path, url, fault });
    }

    /// The part of `url` below the base, without its query. `None` if it leads outside.
    pub(super) fn below_base<'a>(&self, url: &'a str) -> Option<&'a str> {
        // A site is the same over http and https.
        let (_, base) = self.base.as_str().trim_end_matches('/').split_once(':')?;
        let rest = url.split_once(':')?.1.strip_prefix(base)?;
        let path = rest.split_once('?').map_or(rest, |(path, _)| path);
        path.strip_prefix('/').or(path.is_empty().then_some(path))
    }

    /// The place of the file that a server would send for a path below the base.
    pub(super) fn find(&self, path: &str) -> std::result::Result<usize, Judgement> {
        let mut name: Cow<'_, [u8]> = percent_decode_str(path).into();
        if name.windows(2).any(|pair| pair == b"//") {
            name.to_mut().dedup_by(|a, b| *a == b'/' && *b == b'/');
        }
        let is_folder = name.is_empty() || name.ends_with(b"/");
        // Hosts of static sites serve `about` from `about.html`.
        let endings: &[&str] = match is_folder {
            true => &["index.html", "index.htm"],
            false => &["/index.html", "/index.htm", ".html"],
        };
        let with = |ending: &&str| self.places.get(&[&name, ending.as_bytes()].concat());
        // A symbolic link to a folder that was not entered stands for all that is below it.
        let slashes = (0..name.len()).filter(|at| name[*at] == b'/');
        let mut above = slashes
            .filter_map(|at| self.places.get(&name[..at]))
            .filter(|place| self.all[**place].fault.is_some());
        let found = self.places.get(&*name).or_else(|| endings.iter().find_map(with));
        match found.or_else(|| above.next()) {
            Some(&place) => self.all[place].fault.clone().map_or(Ok(place), Err),
            None if is_folder => Err(Judgement::broken(Flaw::MissingIndex)),
            None => Err(Judgement::broken(Flaw::MissingFile)),
        }
    }

    /// How a URL is named in a finding. Without a base, one in the folder is a path.
    pub(super) fn name(&self, url: &str) -> String {
        let Some(rest) = url.strip_prefix(NOWHERE) else { return url.into() };
        format!("{}{}", self.root.join("").display(), percent_decode_str(rest).decode_utf8_lossy())
    }
}

fn as_folder(base: Option<Url>) -> Result<Url> {
    let wrong = || Error::Settings("the base must be an http or https URL".into());
    let base = base.or_else(|| NOWHERE.parse().ok());
    let base = base.and_then(crate::page::normalised).ok_or_else(wrong)?;
    let path = base.split_once('?').map_or(&*base, |(path, _)| path);
    let folder = path.strip_suffix("index.html").unwrap_or(path).trim_end_matches('/');
    format!("{folder}/").parse().map_err(|_| wrong())
}
