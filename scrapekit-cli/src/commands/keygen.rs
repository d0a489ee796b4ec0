//! `keygen`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use polite_fetch::{KeySet, SigningKey};

use crate::failure::Failure;
use crate::output::say;

/// Make a key for --sign-key, and print the key set to publish
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  scrapekit keygen bot.pem > keys.json")]
pub(crate) struct Args {
    /// Where to write the private key; it must not exist yet
    file: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let (path, name) = (&args.file, args.file.display());
    if path == Path::new("-") {
        return Err(Failure::usage("a private key is never printed; give the name of a file"));
    }
    crate::files::check(path)?;
    let pem = SigningKey::generate_pem().map_err(Failure::fatal)?;
    let key = SigningKey::from_pem(&pem).map_err(Failure::fatal)?;
    let mut file = create_private(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => Failure::Usage(format!(
            "{name} exists, and is left as it is; `scrapekit keyset` prints a key's set again"
        )),
        _ => Failure::uncreatable(path, cause),
    })?;
    if let Err(cause) = file.write_all(pem.as_bytes()).and_then(|()| file.sync_all()) {
        // Half a key would stand in the way of the next try.
        let _ = fs::remove_file(path);
        return Err(Failure::unwritable(path, cause));
    }
    io::stdout().write_all(KeySet::new([key]).body().as_bytes())?;
    say(format_args!("wrote the private key to {name}; publish the key set at {}", KeySet::PATH));
    Ok(ExitCode::SUCCESS)
}

/// One call checks that nothing is there, not even a dangling link, and sets the mode.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}
