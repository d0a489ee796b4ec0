//! What the arguments name: a site, or a folder.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use url::Url;

use crate::failure::Failure;
use crate::list;

pub(super) enum Subject {
    /// With its seeds.
    Site(Vec<Url>),
    Folder(PathBuf),
}

impl Subject {
    /// A word such as `example.com` is a folder if there is one of that name.
    pub(super) fn of(arguments: &[PathBuf]) -> Result<Self, Failure> {
        let (folders, others): (Vec<_>, Vec<_>) = arguments.iter().partition(|path| path.is_dir());
        let seeds = others.iter().map(|argument| seed(argument)).collect::<Result<Vec<_>, _>>()?;
        match folders[..] {
            [] => Ok(Self::Site(seeds)),
            [folder] if seeds.is_empty() => Ok(Self::Folder(folder.clone())),
            [folder] => Err(Failure::Usage(format!(
                "{} is a folder, and cannot be checked together with URLs; --base says where it will be published",
                folder.display()
            ))),
            _ => Err(Failure::usage("only one folder can be checked at a time")),
        }
    }
}

fn seed(argument: &Path) -> Result<Url, Failure> {
    let text = argument.to_string_lossy();
    if text.contains("://") {
        return list::url(&text).map_err(Failure::Usage);
    }
    let name = text.to_ascii_lowercase();
    // This has the form of a host, but no top-level domain has such a name.
    let is_page = !name.contains('/') && (name.ends_with(".html") || name.ends_with(".htm"));
    match (argument.metadata(), list::url(&text)) {
        (Ok(_), _) => Err(Failure::Usage(format!(
            "{text} is a file; give the folder of the site, or --input for a list of URLs"
        ))),
        (_, Ok(url)) if !is_page => Ok(url),
        (Err(cause), _) if cause.kind() == ErrorKind::PermissionDenied => {
            Err(Failure::unreadable(argument, cause))
        }
        (_, Ok(_)) => Err(Failure::Usage(format!("there is no folder named \"{text}\""))),
        (_, Err(cause)) => Err(Failure::Usage(format!("{cause}, and there is no such folder"))),
    }
}
